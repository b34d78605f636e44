"""Runs that others depend on: reused, resumed or begun as need be."""

import copy
from pathlib import Path

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import broadcast_object_list
from mmengine.logging import print_log

from mmslr.engine.recipes import fingerprint
from mmslr.engine.work_dir import WorkDir


def train_once(cfg: Config) -> Path:
    """The ``best.pth`` of a run: reused if it is finished, and resumed if it is begun."""
    files, identity = WorkDir(cfg.work_dir), fingerprint(cfg)
    begun = files.read_record().get('fingerprint') == identity and files.latest() is not None
    # Ranks must agree, though a shared disk may show them different moments.
    state = [files.is_finished(identity), begun]
    broadcast_object_list(state)
    finished, begun = state
    if finished:
        print_log(f'Reusing the finished run in {files.path}.', 'current')
    else:
        cfg = copy.deepcopy(cfg)
        cfg.resume = 'latest' if begun else False
        RUNNERS.build(cfg).train()
    return files.best
