"""The flags that several commands share."""

import argparse
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmslr.safety import InputError
from mmslr.safety.workers import Shard, own_cores

if TYPE_CHECKING:
    from mmengine.config import Config


def positive_number(text: str) -> float:
    value = float(text.replace(',', '.'))
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f'{text} is not a positive number')
    return value


def seconds(text: str) -> float:
    value = float(text.replace(',', '.'))
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f'{text} is not a time in seconds')
    return value


def positive_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text} is not a positive whole number')
    return int(text)


def seed_number(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f'{text} is not a whole number from 0 to {2**31 - 1}')
    return int(text)


def add_manifest_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--encoding', help='text encoding of the manifest (default: UTF-8)')
    parser.add_argument(
        '--fps',
        type=positive_number,
        help='frame rate of the frame folders and arrays that have none in the manifest',
    )


def add_box_option(parser: argparse._ActionsContainer, purpose: str) -> None:
    metavar = ('X', 'Y', 'WIDTH', 'HEIGHT')
    parser.add_argument('--box', type=int, nargs=4, metavar=metavar, help=purpose)


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')


def add_import_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--import',
        dest='imports',
        action='append',
        default=[],
        metavar='MODULE',
        help='a module that registers components of your own; may be repeated',
    )


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    class Trust(argparse.Action):
        def __call__(self, *_: object, **__: object) -> None:
            # Through the environment, so that it reaches worker processes too.
            os.environ['MMSLR_TRUST_CHECKPOINTS'] = '1'

    parser.add_argument(
        '--trust-checkpoint',
        action=Trust,
        nargs=0,
        help='load a checkpoint that holds more than data, and let it run its code',
    )


def add_worker_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        '--workers',
        type=positive_count,
        default=min(own_cores(), 16),
        metavar='N',
        help='processes (default: one a core, up to 16)',
    )
    parser.add_argument(
        '--time-limit',
        type=positive_number,
        default=60,
        metavar='SECONDS',
        help='give up on a file that yields no frame for this long (default: 60)',
    )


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


def add_batch_options(parser: argparse.ArgumentParser) -> None:
    """The flags that ``synthesize`` and ``pose`` share."""
    parser.add_argument(
        'source',
        nargs='+',
        type=Path,
        metavar='VIDEO-or-MANIFEST',
        help='videos or folders of frames, or one manifest or folder of signs',
    )
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='a folder to fill')
    parser.add_argument(
        '--config',
        default='synthesis/open',
        help='a file, or synthesis/open (the default), synthesis/dwpose or synthesis/paper',
    )
    add_cfg_options(parser, 'render.size=512 or estimator.models=DIR')
    parser.add_argument(
        '--workers', type=int, help="processes (default: the config's, or one a core)"
    )
    parser.add_argument(
        '--shard', metavar='INDEX/COUNT', help="this run's share (default: torchrun's or srun's)"
    )
    parser.add_argument(
        '--overwrite', action='store_true', help='replace results that have other settings'
    )
    add_manifest_options(parser)


def batch_arguments(args: argparse.Namespace, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The flags as arguments of the API. Those ``changes`` that are set go into the config."""
    from mmslr.apis.configs import load_config

    given = {key: value for key, value in changes.items() if value is not None}
    config = load_config(args.config, parse_cfg_options(args.cfg_options) | given)
    workers = (config.get('workers') or own_cores()) if args.workers is None else args.workers
    if not isinstance(workers, int) or workers < 0:
        raise InputError(f'{workers} is not a number of workers. Give 1 or more.')
    shard = Shard.parse(args.shard) if args.shard else None
    same = {key: getattr(args, key) for key in ('source', 'out', 'overwrite', 'encoding', 'fps')}
    return {**same, 'config': config, 'workers': workers, 'shard': shard}
