"""The checkpoint file, which holds all that is needed to recognize a video."""

import io
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.checkpoints.arrays import NeedsTorch, load_arrays, save_arrays
from mmslr.checkpoints.private_paths import without_folders
from mmslr.checkpoints.stored_config import (
    config_from_json,
    config_to_json,
    vet_config,
    without_pretrained,
)
from mmslr.compat.mmaction import load_plugin
from mmslr.safety import InputError, atomic_path
from mmslr.structures import FRONT, DataSpec
from mmslr.structures.frames import as_array

FORMAT_VERSION = 2
# A converted peer has learned from the front alone, where they publish about this WER.
_PEERS_WER = 20.0
_OWN_KEYS = ('mmslr', 'state_dict', 'meta')


@dataclass
class Checkpoint:
    """Weights, with the config and the facts of the data that they were trained with.

    The weights are tensors or, where torch is not needed, NumPy arrays. ``meta`` says how far the
    run had come. ``training_state`` holds what resuming needs, under MMEngine's keys. With
    ``own_config``, the config is the user's, and may do what a stored one may not.
    """

    state_dict: dict[str, Any]
    config: dict[str, Any]
    spec: DataSpec
    meta: dict[str, Any] = field(default_factory=dict)
    training_state: dict[str, Any] = field(default_factory=dict)
    path: Path | None = None
    own_config: bool = False

    def part(self, *keys: str) -> Any:
        """A part of the config that is safe to build: it imports and downloads nothing."""
        value: Any = self.config
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                raise InputError(f'{self.path}: its config has no {".".join(keys)}.')
            value = value[key]
        value = without_pretrained(value)
        vet_config(value, self.path, self.own_config)
        return value

    @property
    def corpus_fps(self) -> float | None:
        """The frame rate of the training clips, before the model skips any frames."""
        interval = 1 if self.config.get('fps') else self.config.get('frame_interval', 1)
        return self.spec.fps and self.spec.fps * interval

    @property
    def test_pipeline(self) -> list[dict[str, Any]]:
        return self.part('test_dataloader', 'dataset', 'pipeline')


def write_checkpoint(path: str | Path, checkpoint: Checkpoint) -> None:
    content = {
        **checkpoint.training_state,
        'state_dict': checkpoint.state_dict,
        'meta': checkpoint.meta,
        'mmslr': {
            'format_version': FORMAT_VERSION,
            'config': config_to_json(without_folders(checkpoint.config)),
            'vocabulary': list(checkpoint.spec.glosses),
            'fps': checkpoint.spec.fps,
            'layout': checkpoint.spec.layout,
            'streams': list(checkpoint.spec.streams),
            **checkpoint.spec.findings(),
        },
    }
    with atomic_path(path) as partial:
        if any(isinstance(weight, np.ndarray) for weight in checkpoint.state_dict.values()):
            save_arrays(content, partial)
        else:
            _save_tensors(content, partial)


def _save_tensors(content: dict[str, Any], path: Path) -> None:
    import torch

    weights = {key: value.detach().cpu() for key, value in content['state_dict'].items()}
    # torch's own file writer reports a full disk as an obscure RuntimeError.
    buffer = io.BytesIO()
    torch.save({**content, 'state_dict': weights}, buffer)
    path.write_bytes(buffer.getbuffer())


def read_checkpoint(path: str | Path) -> Checkpoint:
    """Read a checkpoint with tensors as its weights."""
    load_plugin()
    from mmslr.checkpoints.weights import load_weights_file

    return parse_checkpoint(load_weights_file(path), path)


def read_array_checkpoint(path: str | Path) -> Checkpoint:
    """Read a checkpoint with NumPy arrays as its weights. Only an unusual file needs torch."""
    with suppress(NeedsTorch):
        return parse_checkpoint(load_arrays(Path(path).expanduser()), path)
    checkpoint = read_checkpoint(path)
    weights = {key: as_array(value) for key, value in checkpoint.state_dict.items()}
    return replace(checkpoint, state_dict=weights)


def peek_at_checkpoint(path: str | Path) -> Checkpoint | None:
    """A checkpoint with zeros as its weights, or ``None`` if only torch can read the file."""
    with suppress(NeedsTorch):
        return parse_checkpoint(load_arrays(Path(path).expanduser(), shapes_only=True), path)
    return None


def parse_checkpoint(content: dict[str, Any], path: str | Path) -> Checkpoint:
    if not isinstance(content, dict) or 'mmslr' not in content:
        raise InputError(
            f'{path}: not an mmslr checkpoint. For one of VAC, SMKD, SEN, CorrNet, SignGraph or '
            'MSKA, run `mmslr convert` first.'
        )
    try:
        header = content['mmslr']
        version = int(header['format_version'])
        if version <= FORMAT_VERSION:
            streams = tuple(header['streams']) if version > 1 else ()
            spec = DataSpec(tuple(header['vocabulary']), header['fps'], header['layout'], streams)
            return Checkpoint(
                state_dict=dict(content['state_dict']),
                config=config_from_json(header['config']),
                spec=spec.with_findings(header | _view_errors(content['meta'])),
                meta=content['meta'],
                training_state={k: v for k, v in content.items() if k not in _OWN_KEYS},
                path=Path(path),
            )
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f'{path}: the checkpoint is damaged ({error!r}). Copy it again.'
        ) from error
    raise InputError(
        f'{path}: its format version is {version}, and this mmslr reads up to {FORMAT_VERSION}. '
        'Upgrade mmslr.'
    )


def _view_errors(meta: dict[str, Any]) -> dict[str, Any]:
    """The dev WER of each view, from the last validation that a checkpoint records."""
    if 'converted_from' in meta:
        return {'view_errors': {FRONT: _PEERS_WER}}
    last = dict((dict(meta).get('history') or [{}])[-1])
    views = [key for key in last if key.startswith('wer/') and key != 'wer/side']
    return {'view_errors': {key.removeprefix('wer/'): last[key] for key in views}} if views else {}


def shipped_encoder() -> Path:
    """The checkpoint of the sign encoder that was pretrained on generated signs."""
    return Path(__file__).parent / 'assets' / 'sign_encoder.pth'
