"""Saving an ensemble as one checkpoint, and testing one that does not fit in memory."""

import copy
import gc
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, is_main_process
from mmengine.logging import print_log
from mmengine.registry import DefaultScope

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.apis.score_fusion import fuse_scores
from mmslr.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from mmslr.datasets.packing import MemberInputs
from mmslr.decoding.fusion import Fusion
from mmslr.engine.work_dir import WorkDir
from mmslr.engine.wrapped_datasets import manifest_configs
from mmslr.evaluation.score_files import read_scores
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.ensembles import build_ensemble, ensemble_config, fusion_of
from mmslr.models.recognizers.members import is_ensemble, read_member, shared_glosses
from mmslr.safety import InputError, check_outputs, replacing, write_json
from mmslr.structures.config_files import shipped_configs
from mmslr.structures.manifest import MEDIA_COLUMNS


def save_ensemble(
    config: str | Path | Config | Sequence[str | Path],
    path: str | Path,
    weights: Sequence[float] | None = None,
) -> None:
    """Write the members' weights, configs and glosses as one self-contained checkpoint.

    Args:
        config: An ensemble's config, or a list of the checkpoints of continuous models.
        weights: One for each checkpoint in that list. By default they are equal.
    """
    if isinstance(config, str | Path | Config):
        if weights:
            raise InputError("An ensemble's config has the weights. Set them there.")
        cfg = load_config(config)
    else:
        cfg = _config_of(config, weights)
    if not is_ensemble(cfg.get('model')):
        raise InputError(f'{cfg.filename or "This"} is not the config of an ensemble.')
    ensemble = build_ensemble(cfg.model)
    entries = [entry for entry in cfg.model.members.values() if entry]
    files = [entry.get(key) for entry in entries for key in ('checkpoint', 'config', 'labels')]
    check_outputs([path], [cfg.filename, *files])
    with DefaultScope.overwrite_default_scope('mmaction'):
        openers = MemberInputs(ensemble.pipeline[0]['members']).openers
    openers.sort(key=lambda opener: MEDIA_COLUMNS.index(opener.modality))
    streams = tuple(opener.stream.name for opener in openers)
    stored = {**cfg.to_dict(), 'model': ensemble.stored_config()}
    spec = replace(ensemble.spec, streams=streams)
    with replacing(path):
        write_checkpoint(path, Checkpoint(ensemble.state_dict(), stored, spec))


def _config_of(checkpoints: Sequence[str | Path], weights: Sequence[float] | None) -> Config:
    """An ensemble that is tested on the corpus, and by the protocol, of its first member."""
    if len(checkpoints) < 2:
        raise InputError('An ensemble needs two checkpoints or more, or a config that names them.')
    if weights and len(weights) != len(checkpoints):
        raise InputError(f'Give one weight for each of the {len(checkpoints)} checkpoints.')
    first = read_checkpoint(checkpoints[0])
    if not is_continuous(first.part('model')):
        raise InputError(
            f'{first.path} is not one model that reads sentences. For isolated ones, --save takes '
            'one ensemble config, which has the members and the weights.'
        )
    cfg = load_config(shipped_configs() / '_base_' / 'continuous_ensemble.py')
    for index, checkpoint in enumerate(checkpoints):
        entry = {'checkpoint': str(checkpoint), 'weight': weights[index] if weights else 1.0}
        cfg.model.members[f'model{index + 1}'] = entry
    loader = first.part('test_dataloader')
    dataset = manifest_configs(loader['dataset'])[0]
    cfg.test_dataloader.num_workers = loader.get('num_workers', 0)
    for key in dataset.keys() & {'manifest', 'split', 'encoding', 'default_fps'}:
        cfg.test_dataloader.dataset[key] = dataset[key]
    cfg.test_evaluator = first.part('test_evaluator')
    return cfg


def evaluate_in_turn(cfg: Config, build_runner: Callable[[Config], Any]) -> dict[str, Any]:
    """Test each member by itself, and fuse their saved scores."""
    fusion, folder = _check_members(cfg), Path(cfg.work_dir)
    inputs = [cfg.filename, cfg.test_dataloader.dataset.get('manifest')]
    check_outputs(WorkDir(folder).results(), inputs)
    turns = {name: folder / f'.turn-{name}' for name in fusion.modalities}
    for name, turn in turns.items():
        alone = copy.deepcopy(cfg)
        alone.work_dir = str(turn)
        alone.model.members = {name: {**cfg.model.members[name], 'weight': 1.0}}
        alone.model.modality_weights = None
        build_runner(alone).test()
        gc.collect()  # a runner and its loops refer to each other
    metrics: list[Any] = [None]
    if is_main_process():
        scores = {name: read_scores(turns[name] / 'members' / f'{name}.npz') for name in turns}
        results = fuse_scores(scores, fusion)
        results.write(folder)
        if any(results.scores.references):
            print_log(f'Accuracy in percent:\n{results.table()}', 'current')
        metrics = [results.metrics()]
        with replacing(folder / 'metrics.json'):
            write_json(folder / 'metrics.json', metrics[0])
        for turn in turns.values():
            shutil.rmtree(turn, ignore_errors=True)
    broadcast_object_list(metrics)
    return metrics[0]


def _check_members(cfg: Config) -> Fusion:
    """Find a missing file or another vocabulary now, and not after the other members have run."""
    model = ensemble_config(cfg.model, read_checkpoint(cfg.load_from) if cfg.load_from else None)
    members = {
        name: read_member(name, entry, model.get('vocabulary'))[0]
        for name, entry in model['members'].items()
    }
    shared_glosses(members)
    return fusion_of(members, model.get('modality_weights'))
