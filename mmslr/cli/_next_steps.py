"""The commands that follow a training."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmengine.config import Config


def next_steps(best: Path, cfg: 'Config', args: argparse.Namespace) -> str:
    """One to recognize a video with, and one to test on a split that the corpus has."""
    imports = [word for module in args.imports for word in ('--import', module)]
    commands = [['mmslr', 'recognize', str(best), 'VIDEO', *imports]]
    if split := _split_to_test(cfg):
        data = ['--data', args.data] if args.data else []
        flags = [*data, '--split', split, '--work-dir', str(best.parent / split)]
        commands.append(['mmslr', 'test', str(best), *flags, *imports])
    return '\n  '.join(['Next:', *map(shlex.join, commands)])


def _split_to_test(cfg: 'Config') -> str | None:
    from mmslr.engine.dev_split import corpus_datasets, read_corpus
    from mmslr.engine.work_dir import WorkDir
    from mmslr.safety import InputError

    datasets = corpus_datasets(cfg, 'test_dataloader')
    try:
        splits = [{clip.split for clip in read_corpus(dataset).clips} for dataset in datasets]
    except InputError:  # The test's corpus need not be there yet.
        return None
    if splits and all('test' in found for found in splits):
        return 'test'
    was_scored = WorkDir(cfg.work_dir).read_record().get('history')
    return 'dev' if splits and (was_scored or all('dev' in found for found in splits)) else None
