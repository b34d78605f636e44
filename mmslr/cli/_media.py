"""Flags of the commands that read a whole corpus's media."""

import argparse

from mmslr.cli._options import positive_number
from mmslr.safety.shards import own_cores


def positive_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text} is not a positive whole number')
    return int(text)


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
        help='give up on a file that yields no frame for so long (default: 60)',
    )
