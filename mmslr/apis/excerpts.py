"""A few clips of a config's corpus, without preparing all of it as training would."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmslr.checkpoints import read_checkpoint
from mmslr.engine.recipes import build_dataset, dataset_configs, describe_data
from mmslr.models.recognizers.members import is_ensemble
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec

# Enough to tell the usual frame rate. Each may be a video whose keypoints must be found first.
_CLIPS_TO_OPEN = 8


def list_clips(dataset: Mapping[str, Any]) -> list[Clip]:
    """The clips of one manifest's dataset, in the order that ``indices`` counts. None is opened."""
    return build_dataset({**dataset, 'pipeline': [], 'indices': None}).clips


def quick_data_spec(cfg: Config, checkpoint: str | Path | None) -> DataSpec:
    """The model's glosses, rate and layout: from its checkpoint, or from a few training clips."""
    if checkpoint:
        return read_checkpoint(checkpoint).spec
    cfg = copy.deepcopy(cfg)
    for dataset in dataset_configs(cfg, 'train_dataloader'):
        count = len(list_clips(dataset))
        dataset.indices = list(range(0, count, -(-count // _CLIPS_TO_OPEN)))
    return describe_data(cfg)


def require_one_recognizer(cfg: Config, checkpoint: str | Path | None) -> None:
    if is_ensemble(cfg.get('model')):
        raise InputError("This is an ensemble. Name each member's config or checkpoint in turn.")
    if not cfg.get('model') or not (checkpoint or cfg.get('train_dataloader')):
        raise InputError('This config trains no recognizer. Name one that does, or a checkpoint.')


def checkpoint_of(config: str | Path | Config) -> str | Path | None:
    """``config``, if it is the path of a checkpoint."""
    return config if not isinstance(config, Config) and Path(config).suffix == '.pth' else None
