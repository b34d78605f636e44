"""Saving an ensemble as one checkpoint, and testing one that does not fit in memory."""

import copy
import gc
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, is_main_process
from mmengine.logging import print_log

import mmslr.plugin  # noqa: F401
from mmslr.apis.configs import load_config
from mmslr.apis.score_fusion import fuse_scores
from mmslr.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from mmslr.decoding.fusion import Fusion
from mmslr.engine.work_dir import WorkDir
from mmslr.inference.isolated import IsolatedRecognizer
from mmslr.models.recognizers.ensemble import build_ensemble, is_ensemble
from mmslr.models.recognizers.ensemble.building import ensemble_config
from mmslr.models.recognizers.ensemble.members import read_member, shared_glosses
from mmslr.models.recognizers.ensemble.recognizer import fusion_of
from mmslr.safety import InputError, check_outputs, replacing, write_json
from mmslr.scoring.score_files import read_scores


def save_ensemble(config: str | Path | Config, path: str | Path) -> None:
    """Write the members' weights, configs and glosses as one checkpoint that is enough alone."""
    cfg = load_config(config)
    if not is_ensemble(cfg.get('model')):
        raise InputError(f'{cfg.filename or "This"} is not the config of an ensemble.')
    ensemble = build_ensemble(cfg.model)
    entries = [entry for entry in cfg.model.members.values() if entry]
    files = [entry.get(key) for entry in entries for key in ('checkpoint', 'config', 'labels')]
    check_outputs([path], [cfg.filename, *files])
    streams = tuple(opener.stream.name for opener in IsolatedRecognizer(ensemble).openers)
    stored = {**cfg.to_dict(), 'model': ensemble.stored_config()}
    spec = replace(ensemble.spec, streams=streams)
    with replacing(path):
        write_checkpoint(path, Checkpoint(ensemble.state_dict(), stored, spec))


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
