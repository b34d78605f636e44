"""What is derived from a recipe (a training config): its datasets, fingerprint and teacher."""

import copy
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmaction.registry import DATASETS, HOOKS, MODELS, TRANSFORMS
from mmengine.config import Config
from mmengine.registry import DefaultScope

from mmslr.checkpoints.building import builds, listed
from mmslr.checkpoints.stored_config import config_to_json
from mmslr.datasets.keypoint_transforms import SimulateCamera
from mmslr.engine.dev_split import hold_out_dev
from mmslr.engine.language_models import decoder_config, language_model_options
from mmslr.engine.resuming import starting_weights
from mmslr.engine.ssd_hook import SSDHook
from mmslr.engine.wrapped_datasets import WrappedDataset, is_wrapper, manifest_configs
from mmslr.models.necks import TMENeck
from mmslr.recognition.steps.loading import tell_assumed_rate
from mmslr.safety.checksums import file_digest, text_digest
from mmslr.structures import FRONT, DataSpec

DATALOADERS = ('train_dataloader', 'val_dataloader', 'test_dataloader')
_JOINING = {'type': 'JoinClipsHook'}
_LEARNING_KEYS = ('model', 'optim_wrapper', 'param_scheduler', 'train_cfg', 'custom_hooks')


def dataset_configs(cfg: Config, loader: str) -> list[Any]:
    """The configs of the manifests' datasets that a dataloader reads, if the recipe has it."""
    return manifest_configs(cfg[loader].dataset) if cfg.get(loader) else []


def find_face_if_read(cfg: Config) -> None:
    """Resolve each estimator's ``face=None``: true only if the model reads the face."""
    backbones = (cfg.model.get(key) or {} for key in ('backbone', 'pose_backbone'))
    is_read = any(backbone.get('face_parts') for backbone in backbones)
    datasets = (dataset for loader in DATALOADERS for dataset in dataset_configs(cfg, loader))
    for step in (step for dataset in datasets for step in dataset.get('pipeline') or ()):
        stream = isinstance(step, Mapping) and step.get('stream')
        estimator = stream and stream.get('estimator')
        if isinstance(estimator, dict) and estimator.get('face', True) is None:
            estimator['face'] = is_read


def build_dataset(config: Mapping[str, Any], spec: DataSpec | None = None) -> Any:
    """A ``ManifestDataset``, or a ``WrappedDataset`` of some."""
    with DefaultScope.overwrite_default_scope('mmaction'):
        if is_wrapper(config):
            return WrappedDataset(config, spec or _joint_spec(config))
        return DATASETS.build({**config, 'spec': spec})


def _joint_spec(config: Mapping[str, Any]) -> DataSpec:
    """The glosses of all of a wrapper's manifests, with the first one's rate and layout."""
    specs = [build_dataset(part).spec for part in manifest_configs(config)]
    glosses = {gloss for spec in specs for gloss in spec.glosses}
    return replace(specs[0], glosses=tuple(sorted(glosses)))


def describe_data(cfg: Config) -> DataSpec:
    """The training split's glosses, rate and layout. The config's ``fps`` overrides the rate."""
    spec = build_dataset(cfg.train_dataloader.dataset).spec
    if cfg.get('fps') and not spec.fps:
        tell_assumed_rate(cfg.fps)
    corpus_rate = spec.fps and spec.fps / cfg.get('frame_interval', 1)
    return replace(spec, fps=cfg.get('fps') or corpus_rate)


def fingerprint(cfg: Config) -> str:
    """Equal for two runs that learn the same thing, wherever their files are."""
    cfg = copy.deepcopy(cfg)
    find_face_if_read(cfg)
    hold_out_dev(cfg)
    spec = describe_data(cfg)
    facts = json.loads(config_to_json({key: cfg.get(key) for key in _LEARNING_KEYS}))
    if (ssd := ssd_options(facts)) and ssd.get('teacher'):
        ssd['teacher'] = _file_hash(ssd['teacher'])
    if (language_model := language_model_options(facts['model'])) and language_model.text:
        decoder_config(facts['model'])['language_model']['text'] = _file_hash(language_model.text)
    # Only a change to this default counts, so that runs stored without it stay the same runs.
    if (joining := (cfg.get('default_hooks') or {}).get('join_clips', _JOINING)) != _JOINING:
        facts['join_clips'] = joining
    facts['seed'] = (cfg.get('randomness') or {}).get('seed')
    facts['scaled_lr'] = (cfg.get('auto_scale_lr') or {}).get('enable', False)
    if start := starting_weights(cfg):
        facts['load_from'] = _file_hash(start)
    for name in ('train_dataloader', 'val_dataloader'):
        if loader := cfg.get(name):
            sampling = {key: loader.get(key) for key in ('batch_size', 'sampler', 'batch_sampler')}
            parts = dataset_configs(cfg, name)
            sampling['pipeline'] = [step for part in parts for step in part.pipeline]
            data = build_dataset(loader.dataset, spec).fingerprint()
            facts[name] = [data, json.loads(config_to_json(sampling))]
    return text_digest(json.dumps(facts, sort_keys=True))[:16]


def _file_hash(path: str | Path) -> str:
    if not Path(path).is_file():
        return str(path)
    return file_digest(Path(path))


def ssd_options(cfg: Config | Mapping[str, Any]) -> dict[str, Any] | None:
    hooks = cfg.get('custom_hooks') or ()
    return next((hook for hook in hooks if builds(hook, SSDHook, HOOKS)), None)


def teacher_config(student: Config) -> Config:
    """The recipe of a student's teacher: its anchor clips as they are, with no TME and no SSD."""
    options = ssd_options(student) or {}
    cfg = copy.deepcopy(student)
    cfg.work_dir = str(Path(student.work_dir, 'teacher'))
    hooks = cfg.get('custom_hooks') or ()
    cfg.custom_hooks = [hook for hook in hooks if not builds(hook, SSDHook, HOOKS)]
    necks = listed(cfg.model.get('neck'))
    cfg.model.neck = [neck for neck in necks if not builds(neck, TMENeck, MODELS)]
    for name in DATALOADERS:
        for dataset in dataset_configs(cfg, name):
            dataset.views = [options.get('anchor', FRONT)]
            dataset.pipeline = [
                step for step in dataset.pipeline if not builds(step, SimulateCamera, TRANSFORMS)
            ]
    cfg.load_from, cfg.resume = starting_weights(cfg), False
    cfg.merge_from_dict(dict(options.get('teacher_options') or {}))
    return cfg
