"""Testing a finished run only once."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmslr.apis.runs import evaluate_model, use_corpus
from mmslr.checkpoints.stored_config import config_to_json
from mmslr.engine.recipes import build_dataset
from mmslr.engine.work_dir import WorkDir
from mmslr.safety.names import file_name
from mmslr.scoring import Counts, count_errors, pool_by, read_predictions


def score_once(cfg: Config, name: str, manifest: Path | None = None) -> dict[str, Any]:
    """The metrics of a run's ``best.pth``, kept in its folder under ``scores/NAME``.

    They are reused while the weights, the clips and the way of testing stay the same.
    """
    best = WorkDir(cfg.work_dir).best
    cfg = copy.deepcopy(cfg)
    use_corpus(cfg, manifest)
    files = WorkDir(_scores_folder(cfg, name))
    dataset = cfg.test_dataloader.dataset
    facts = {
        'weights': hashlib.sha256(best.read_bytes()).hexdigest(),
        'clips': build_dataset(dataset).fingerprint(),
        'method': [dataset.pipeline, cfg.test_evaluator, cfg.test_cfg],
    }
    identity = hashlib.sha256(config_to_json(facts).encode()).hexdigest()[:16]
    metrics = files.path / 'metrics.json'
    is_whole = metrics.is_file() and (files.path / 'predictions.json').is_file()
    if files.read_record().get('fingerprint') != identity or not is_whole:
        files.update_record(fingerprint=None)
        cfg.work_dir = str(files.path)
        evaluate_model(cfg, best)
        files.update_record(fingerprint=identity)
    return json.loads(metrics.read_bytes())


def errors_by_source(cfg: Config, name: str) -> dict[str, Counts]:
    """Those of the predictions that ``score_once`` left."""
    transcripts, protocol = read_predictions(_scores_folder(cfg, name))
    return pool_by((each.source for each in transcripts), count_errors(transcripts, protocol))


def _scores_folder(cfg: Config, name: str) -> Path:
    return Path(cfg.work_dir, 'scores', file_name(name))
