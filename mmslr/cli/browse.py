"""Draw what a model is fed, after augmentation, with glosses, twins and skeletons."""

import argparse
from pathlib import Path

from mmslr.cli._media import positive_count
from mmslr.cli._runs import add_inspection_options, read_config, seed_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inspection_options(parser)
    parser.add_argument(
        '--out', type=Path, default='browse.png', metavar='FILE.png', help='default: browse.png'
    )
    parser.add_argument(
        '--split', metavar='NAME', help='default: the training split. Others are not augmented.'
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        '--clips', type=positive_count, default=6, metavar='N', help='at random (default: 6)'
    )
    choice.add_argument('--ids', nargs='+', default=[], metavar='ID', help='show these clips')
    parser.add_argument(
        '--frames', type=positive_count, default=10, metavar='N', help='of each (default: 10)'
    )
    parser.add_argument(
        '--seed', type=seed_number, default=0, help='for other clips and other augmentation'
    )


def run(args: argparse.Namespace) -> None:
    from mmslr.apis.browsing import browse_inputs
    from mmslr.apis.excerpts import checkpoint_of

    choices = {name: vars(args)[name] for name in ('split', 'clips', 'ids', 'frames', 'seed')}
    browse_inputs(read_config(args), args.out, checkpoint=checkpoint_of(args.config), **choices)
    print(args.out)
