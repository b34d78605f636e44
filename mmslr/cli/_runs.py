"""What the commands that read a config share."""

import argparse
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mmslr.cli._options import add_import_option, add_manifest_options, add_trust_option
from mmslr.safety import InputError

if TYPE_CHECKING:
    from mmengine.config import Config


def seed_number(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f'{text} is not a whole number from 0 to {2**31 - 1}')
    return int(text)


def add_cfg_options(
    parser: argparse._ActionsContainer, example: str = 'model.neck.top_k=8'
) -> None:
    parser.add_argument(
        '--cfg-options',
        nargs='+',
        action='extend',
        default=[],
        metavar='KEY=VALUE',
        help=f'change the config, as in {example}',
    )


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--data', metavar='MANIFEST', help="or a folder of signs, in place of the config's"
    )
    add_manifest_options(parser)
    add_cfg_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--work-dir', help='where results go (default: work_dirs/CONFIG)')
    add_config_options(parser)
    parser.add_argument('--verbose', action='store_true', help="show all of MMEngine's log")
    parser.add_argument('--launcher', choices=['none', 'pytorch', 'slurm', 'mpi'], default='none')
    parser.add_argument('--local_rank', '--local-rank', type=int, default=0)


def add_inspection_options(parser: argparse.ArgumentParser) -> None:
    """For a command that reads a config as ``train`` does, and starts no run."""
    parser.add_argument('config', help="a config file, a shipped config's name, or a checkpoint")
    add_config_options(parser)
    parser.set_defaults(work_dir=None, launcher='none', local_rank=0)


def parse_cfg_options(pairs: Sequence[str]) -> dict[str, Any]:
    from mmengine.config import DictAction

    for pair in pairs:
        if '=' not in pair:
            raise InputError(f'--cfg-options {pair}: write it as KEY=VALUE.')
    parsed = argparse.Namespace(options=None)
    try:
        DictAction([], 'options')(argparse.ArgumentParser(), parsed, pairs)
    except AssertionError as error:
        raise InputError(f'--cfg-options: {error}. Close every bracket.') from error
    return parsed.options


def read_config(args: argparse.Namespace) -> 'Config':
    """The config that the flags describe."""
    from mmslr.apis.configs import import_modules, load_config
    from mmslr.apis.runs import use_corpus

    os.environ.setdefault('LOCAL_RANK', str(args.local_rank))
    import_modules(args.imports)
    cfg = load_config(args.config, parse_cfg_options(args.cfg_options))
    cfg.launcher = args.launcher
    cfg.work_dir = args.work_dir or cfg.work_dir
    if vars(args).get('verbose'):
        cfg.default_hooks = {**(cfg.get('default_hooks') or {}), 'progress': None}
    use_corpus(cfg, args.data, args.encoding, args.fps)
    return cfg
