"""``load_recognizer``."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import Checkpoint, load_state, read_checkpoint, restore_model
from mmslr.decoding.calibration import META_KEY, Calibration
from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.isolated import IsolatedRecognizer
from mmslr.inference.onnx_network import open_onnx
from mmslr.inference.recognizer import Recognizer
from mmslr.inference.torch_network import torch_network
from mmslr.models.folding import fold_batch_norms
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.ensemble import VSTEnsembleRecognizer, build_ensemble, is_ensemble
from mmslr.models.recognizers.ensemble.members import stored_member
from mmslr.safety import InputError
from mmslr.structures.config_files import read_config

_CONFIG_SUFFIXES = ('.py', '.json', '.yaml', '.yml')


def load_recognizer(
    source: str | Path | Config | Checkpoint, device: str | torch.device | None = None
) -> Recognizer:
    """Open a checkpoint of any kind, an ensemble's config, or an exported ``.onnx`` file.

    It runs on a GPU if there is one. Call the result on a file, an array or a manifest's row.
    """
    if not isinstance(source, Config | Checkpoint):
        path = Path(source)
        if path.suffix.lower() == '.onnx':
            device_type = find_device(device).type if device else None
            return open_onnx(path, device_type)
        is_config = path.suffix in _CONFIG_SUFFIXES or not (path.suffix or path.exists())
        source = read_config(source) if is_config else read_checkpoint(path)
    if isinstance(source, Checkpoint) and is_continuous(source.part('model')):
        model: Any = restore_model(source)
        fold_batch_norms(model)
        model.requires_grad_(False).to(find_device(device))
        return ContinuousRecognizer(source, torch_network(model), model)
    if isinstance(source, Config):
        return IsolatedRecognizer(_as_ensemble(source).to(find_device(device)))
    if not source.spec.glosses:
        raise InputError(f'{source.path} is an encoder, and knows no signs. Run `mmslr enroll`.')
    calibration = Calibration.read(source.meta.get(META_KEY), source.path)
    ensemble = _as_ensemble(source).to(find_device(device))
    return IsolatedRecognizer(ensemble, source.corpus_fps, calibration)


def _as_ensemble(source: Config | Checkpoint) -> VSTEnsembleRecognizer:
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


def find_device(name: str | torch.device | None) -> torch.device:
    if name is None:
        return torch.device('cuda' if torch.cuda.is_available() else 'cpu')
    try:
        return torch.empty(0, device=name).device
    # A torch built without CUDA asserts.
    except (RuntimeError, AssertionError) as error:
        raise InputError(f'There is no device "{name}" here. Use cpu, or leave it out.') from error
