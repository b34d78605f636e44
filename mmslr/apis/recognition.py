"""``load_recognizer`` under MMAction2's names, and under names for isolated signs."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmslr.apis.configs import load_config
from mmslr.checkpoints import Checkpoint, read_checkpoint
from mmslr.checkpoints.stored_config import config_from_json, config_to_json
from mmslr.engine.language_models import set_decoder, stored_decoder
from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.continuous_ensemble import ContinuousEnsemble
from mmslr.inference.isolated import IsolatedRecognizer
from mmslr.inference.loading import load_recognizer
from mmslr.inference.recognizer import Recognizer, Source
from mmslr.media.frames import Box
from mmslr.safety import InputError

if TYPE_CHECKING:
    import torch
    from mmengine.config import Config

    from mmslr.structures.data_sample import SignDataSample


def init_recognizer(
    config: 'str | Path | Config | Checkpoint | None',
    checkpoint: str | Path | None = None,
    device: 'str | torch.device | None' = None,
) -> ContinuousRecognizer | ContinuousEnsemble:
    """Load a continuous recognizer.

    A checkpoint or an exported ``.onnx`` file is enough alone. With a config too, as in MMAction2,
    the config gives the model and the test pipeline, and the checkpoint the weights and glosses.
    """
    weights = checkpoint or config
    if not isinstance(weights, str | os.PathLike | Checkpoint) or str(weights).endswith('.py'):
        raise InputError('A config holds no weights. Name a checkpoint, such as WORK_DIR/best.pth.')
    has_config = config and not isinstance(config, Checkpoint)
    if checkpoint and has_config and Path(checkpoint).suffix.lower() != '.onnx':
        given = config_from_json(config_to_json(load_config(config).to_dict()))
        stored = read_checkpoint(checkpoint)
        if decoder := stored_decoder(given.get('model'), stored):
            set_decoder(given['model'], decoder)
        weights = replace(stored, config=given, own_config=True)
    model = load_recognizer(weights, device)
    if not isinstance(model, ContinuousRecognizer | ContinuousEnsemble):
        raise InputError('This model is isolated. Use mmslr.apis.load_recognizer or load_isolated.')
    return model


def inference_recognizer(model: Recognizer, video: Any, glosses: Any = None, **options: Any) -> Any:
    """MMAction2's name for calling a recognizer: ``model(video, glosses, **options)``."""
    return model(video, glosses, **options)


def load_isolated(
    source: 'str | Path | Config | Checkpoint', device: 'str | torch.device | None' = None
) -> IsolatedRecognizer:
    """Load an isolated checkpoint, a saved ensemble, or the members of an ensemble config."""
    model = load_recognizer(source, device)
    if not isinstance(model, IsolatedRecognizer):
        raise InputError('This model reads sentences. Use mmslr.apis.load_recognizer.')
    return model


def recognize_sign(
    model: IsolatedRecognizer,
    video: Source,
    *,
    depth: Source | None = None,
    pose: Source | None = None,
    fps: float | None = None,
    box: Box | None = None,
    start: float | None = None,
    end: float | None = None,
    top_k: int = 5,
    min_confidence: float = 0.0,
) -> 'SignDataSample':
    """The likeliest glosses of a clip that shows one sign, as calling ``model`` gives them."""
    cells: Any = {'depth': depth, 'pose': pose, 'fps': fps, 'box': box, 'start': start, 'end': end}
    return model(video, top_k=top_k, min_confidence=min_confidence, **cells)
