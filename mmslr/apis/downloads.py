"""Filling the caches for a machine that has no network."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.apis.synthesis import fetch_models
from mmslr.compat.mmaction import load_plugin
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError


def download_models(config: str | Path | Config) -> list[Path]:
    """Cache every pretrained file that a config of training or synthesis names."""
    cfg = load_config(config)
    if 'recover' in cfg:
        return fetch_models(cfg)
    # The light install gets this far: a config of synthesis needs no torch.
    load_plugin()
    from mmslr.checkpoints.weights import fetch_pretrained, pretrained_names

    names = [*pretrained_names(cfg.to_dict()), *filter(None, [cfg.get('load_from')])]
    paths = [fetch_pretrained(str(name)) for name in dict.fromkeys(names)]
    for path in paths:
        if not path.is_file():
            raise InputError(f'{path}: the config starts from this file, and it does not exist.')
    return paths + list(dict.fromkeys(_estimator_files(cfg)))


def _estimator_files(cfg: Config) -> Iterator[Path]:
    """The networks with which a recipe finds keypoints in videos, or the signer to frame."""
    from mmslr.engine.recipes import DATALOADERS, dataset_configs

    datasets = [dataset for loader in DATALOADERS for dataset in dataset_configs(cfg, loader)]
    steps = [step for dataset in datasets for step in dataset.get('pipeline') or ()]
    for step in (step for step in steps if isinstance(step, Mapping)):
        stream = step.get('stream')
        if stream and stream.get('type') == 'EstimatedKeypoints':
            yield from EstimatedKeypoints(stream.get('estimator')).estimator.fetch_model_files()
        elif step.get('type') == 'DecodeSignClip' and cfg.get('record_framing', True):
            yield from LiteRTEstimator().fetch_model_files()
