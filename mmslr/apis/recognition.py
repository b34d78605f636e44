"""Loading a model of any kind, and exporting one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmslr.checkpoints import Checkpoint, read_checkpoint, restore_model
from mmslr.checkpoints.format import peek_at_checkpoint, read_array_checkpoint
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.compat.mmaction import collector_paused, load_plugin
from mmslr.recognition.onnx_files import read_model, write_model
from mmslr.recognition.onnx_models import onnx_recognizer
from mmslr.recognition.recognizer import Recognizer
from mmslr.recognition.shipped_graphs import classifier_graph
from mmslr.safety import InputError, check_outputs
from mmslr.structures import Clip, Manifest, read_manifest
from mmslr.structures.config_files import read_config
from mmslr.structures.manifest import files_of

if TYPE_CHECKING:
    import torch
    from mmengine.config import Config

_CONFIG_SUFFIXES = ('.py', '.json', '.yaml', '.yml')


@collector_paused()
def load_recognizer(
    source: 'str | Path | Config | Checkpoint', device: 'str | torch.device | None' = None
) -> Recognizer:
    """Open a checkpoint of any kind, an ensemble's config, or an exported ``.onnx`` file.

    Call the result on a file, an array or a manifest's row. Enrolled signs and ONNX files run
    without torch. Any other model runs on a GPU if there is one.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.suffix.lower() == '.onnx':
            return onnx_recognizer(read_model(path), path, device)
        if path.suffix in _CONFIG_SUFFIXES or not (path.suffix or path.exists()):
            load_plugin()
            source = read_config(os.fspath(source))
        else:
            source = _read(path)
    if isinstance(source, Checkpoint):
        _refuse_encoder(source)
        if str(device or 'cpu') == 'cpu' and (graph := classifier_graph(source)):
            recognizer = onnx_recognizer(graph, source.path, 'cpu')
            recognizer.load_module = partial(restore_model, source)
            return recognizer
    load_plugin()
    from mmslr.engine.torch_backend import torch_recognizer

    return torch_recognizer(source, device)


def init_recognizer(
    config: 'str | Path | Config | Checkpoint | None',
    checkpoint: str | Path | None = None,
    device: 'str | torch.device | None' = None,
) -> Recognizer:
    """Load a continuous recognizer.

    A checkpoint or an exported ``.onnx`` file is enough alone. With a config too, as in MMAction2,
    the config gives the model and the test pipeline, and the checkpoint the weights and glosses.
    """
    weights = checkpoint or config
    if not isinstance(weights, str | os.PathLike | Checkpoint) or str(weights).endswith('.py'):
        raise InputError('A config holds no weights. Name a checkpoint, such as WORK_DIR/best.pth.')
    has_config = config and not isinstance(config, Checkpoint)
    if checkpoint and has_config and Path(checkpoint).suffix.lower() != '.onnx':
        weights = _with_config(read_checkpoint(checkpoint), config)
    model = load_recognizer(weights, device)
    if not model.reads_sentences:
        raise InputError('This model is isolated. Use mmslr.apis.load_recognizer.')
    return model


def inference_recognizer(model: Recognizer, video: Any, glosses: Any = None, **options: Any) -> Any:
    """MMAction2's name for calling a recognizer: ``model(video, glosses, **options)``."""
    return model(video, glosses, **options)


def export_onnx(
    checkpoint: str | Path,
    out: str | Path,
    int8: bool = False,
    data: str | Path | Manifest | None = None,
    landmarks: bool = False,
) -> None:
    """Write one file for any clip length, with the vocabulary and preprocessing in its metadata.

    ``int8`` quantizes the backbone, and needs a manifest as ``data`` to calibrate on: its training
    clips or, if it has none, all of them. With ``landmarks``, enrolled signs become a file for an
    app: it takes MediaPipe's landmarks, and needs only ONNX Runtime.
    """
    if Path(out).suffix.lower() != '.onnx':
        raise InputError(f'{out}: the name must end in .onnx.')
    if Path(checkpoint).suffix.lower() == '.onnx':
        raise InputError(f'{checkpoint} is exported already. Name the .pth file that it came from.')
    if landmarks and (int8 or data is not None):
        raise InputError('A file for landmarks has no int8 form. Leave out --int8 and --data.')
    if int8 != (data is not None):
        raise InputError('--int8 and --data MANIFEST go together: int8 is calibrated on its clips.')
    manifest = read_manifest(data) if isinstance(data, str | Path) else data
    calibration = [manifest.path, *files_of(manifest.clips)] if manifest else []
    check_outputs([out], [checkpoint, *calibration])
    if landmarks:
        write_model(out, _graph_for_app(Path(checkpoint)))
        return
    stored, clips = _read(Path(checkpoint)), None
    _refuse_encoder(stored)
    if manifest:
        training = [clip for clip in manifest.clips if clip.split == 'train']
        # For a manifest with no rows, `split` raises the error.
        clips = training or manifest.clips or manifest.split('train')
    write_model(out, _graph(stored, clips))


def write_onnx(out: str | Path, checkpoint: Checkpoint) -> None:
    write_model(out, _graph(checkpoint))


def _graph(checkpoint: Checkpoint, int8_clips: Sequence[Clip] | None = None) -> Any:
    """Export from a shipped graph if one fits, and otherwise by tracing the torch model."""
    if int8_clips or (graph := classifier_graph(checkpoint)) is None:
        load_plugin()
        from mmslr.engine.export import export_checkpoint

        graph = export_checkpoint(checkpoint, int8_clips)
    return graph


def _graph_for_app(path: Path) -> Any:
    # It imports all of onnx, which takes most of a second.
    from mmslr.recognition.app_graph import app_graph, check_reads_landmarks

    # A model that will be refused must not ask for torch first.
    outline = peek_at_checkpoint(path) or read_checkpoint(path)
    _refuse_encoder(outline)
    check_reads_landmarks(outline)
    stored = _read(path)
    return app_graph(stored, _graph(stored))


def _read(path: Path) -> Checkpoint:
    """Read a checkpoint without torch, unless running its model will need torch anyway."""
    shapes = peek_at_checkpoint(path)
    # An encoder has no glosses. It is read here so that it can be refused without torch.
    is_light = shapes and (not shapes.spec.glosses or classifier_graph(shapes))
    return read_array_checkpoint(path) if is_light else read_checkpoint(path)


def _refuse_encoder(stored: Checkpoint) -> None:
    if not stored.spec.glosses:
        raise InputError(f'{stored.path} is an encoder, and knows no signs. Run `mmslr enroll`.')


def _with_config(stored: Checkpoint, config: Any) -> Checkpoint:
    from mmslr.apis.configs import load_config
    from mmslr.engine.language_models import set_decoder, stored_decoder

    given = config_from_json(config_to_json(load_config(config).to_dict()))
    if decoder := stored_decoder(given.get('model'), stored):
        set_decoder(given['model'], decoder)
    return replace(stored, config=given, own_config=True)
