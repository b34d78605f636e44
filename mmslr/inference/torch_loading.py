"""A checkpoint or an ensemble's config as a ``Recognizer``."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import Checkpoint, load_state, read_checkpoint, restore_model
from mmslr.decoding.calibration import META_KEY, Calibration
from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.continuous_ensemble import ContinuousEnsemble
from mmslr.inference.devices import find_device
from mmslr.inference.isolated import IsolatedRecognizer
from mmslr.inference.recognizer import Recognizer
from mmslr.inference.torch_network import frame_network, torch_network
from mmslr.models.folding import fold_batch_norms
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.ensemble import (
    CSLREnsembleRecognizer,
    VSTEnsembleRecognizer,
    build_ensemble,
    is_ensemble,
)
from mmslr.models.recognizers.ensemble.members import stored_member
from mmslr.safety import InputError
from mmslr.structures.config_files import read_config

_CONFIG_SUFFIXES = ('.py', '.json', '.yaml', '.yml')


def load_torch_recognizer(
    source: str | Path | Config | Checkpoint, device: str | torch.device | None = None
) -> Recognizer:
    if not isinstance(source, Config | Checkpoint):
        path = Path(source)
        is_config = path.suffix in _CONFIG_SUFFIXES or not (path.suffix or path.exists())
        source = read_config(source) if is_config else read_checkpoint(path)
    if isinstance(source, Checkpoint) and is_continuous(source.part('model')):
        return _continuous(source, restore_model(source), device)
    if isinstance(source, Checkpoint) and not source.spec.glosses:
        raise InputError(f'{source.path} is an encoder, and knows no signs. Run `mmslr enroll`.')
    ensemble = _as_ensemble(source).to(find_device(device))
    if isinstance(ensemble, CSLREnsembleRecognizer):
        return _continuous_ensemble(ensemble, device)
    if isinstance(source, Config):
        return IsolatedRecognizer(ensemble)
    calibration = Calibration.read(source.meta.get(META_KEY), source.path)
    model = IsolatedRecognizer(ensemble, source.corpus_fps, calibration)
    model.frame_network = frame_network(model.module, source.spec.glosses, source.spec.fps)
    return model


def _continuous(checkpoint: Checkpoint, model: Any, device: Any) -> ContinuousRecognizer:
    fold_batch_norms(model)
    model.requires_grad_(False).to(find_device(device))
    return ContinuousRecognizer(checkpoint, torch_network(model), model)


def _continuous_ensemble(ensemble: CSLREnsembleRecognizer, device: Any) -> ContinuousEnsemble:
    shares = {name: share for name, share in ensemble.shares.items() if share}
    members = [
        _continuous(ensemble.entries[name].as_checkpoint(), ensemble.members[name], device)
        for name in shares
    ]
    return ContinuousEnsemble(members, list(shares.values()), ensemble)


def _as_ensemble(source: Config | Checkpoint) -> Any:
    if isinstance(source, Config):
        if not is_ensemble(source.get('model')):
            raise InputError('Only an ensemble config names weights. Name WORK_DIR/best.pth.')
        return build_ensemble(source.model)
    if is_ensemble(source.part('model')):
        return build_ensemble(source.part('model'), source)
    entry = stored_member(source).stored_entry(source.spec.glosses)
    ensemble = VSTEnsembleRecognizer({'model': entry}, vocabulary=source.spec.glosses)
    load_state(ensemble.members['model'], source.state_dict, source.path)
    return ensemble
