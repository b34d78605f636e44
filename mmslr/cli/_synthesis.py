"""What ``synthesize`` and ``pose`` share."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmslr.cli._options import add_manifest_options
from mmslr.cli._runs import add_cfg_options, parse_cfg_options
from mmslr.safety import InputError


def add_batch_options(parser: argparse.ArgumentParser) -> None:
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
        help='a file, or synthesis/open (the default), synthesis/studio, synthesis/dwpose or '
        'synthesis/paper',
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
    from mmslr.safety.shards import Shard, own_cores

    given = {key: value for key, value in changes.items() if value is not None}
    config = load_config(args.config, parse_cfg_options(args.cfg_options) | given)
    workers = (config.get('workers') or own_cores()) if args.workers is None else args.workers
    if not isinstance(workers, int) or workers < 0:
        raise InputError(f'{workers} is not a number of workers. Give 1 or more.')
    shard = Shard.parse(args.shard) if args.shard else None
    same = {key: getattr(args, key) for key in ('source', 'out', 'overwrite', 'encoding', 'fps')}
    return {**same, 'config': config, 'workers': workers, 'shard': shard}
