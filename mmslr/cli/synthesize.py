"""Make new views of a frontal video, or a multi-view benchmark of a corpus.

Running it again finishes what is missing, and redoes the clips whose source has changed.
"""

import argparse
from pathlib import Path

from mmslr.cli._synthesis import add_batch_options, batch_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch_options(parser)
    views = parser.add_argument_group('the views')
    views.add_argument(
        '--views',
        nargs='+',
        metavar='VIEW',
        help='any yaw and pitch, such as L20D10 (default: R90 L60 R45 L30 D30 U30)',
    )
    views.add_argument(
        '--random-views',
        type=int,
        metavar='N',
        help='so many more for each clip, at angles of its own (alone with --views Front)',
    )
    views.add_argument(
        '--front-rendered', action='store_true', help='also render the frontal view, as a control'
    )
    views.add_argument('--depth', action='store_true', help='also write depth videos')
    views.add_argument('--preview', action='store_true', help='also write a contact sheet a clip')

    sample = parser.add_argument_group("a manifest's sample")
    either = sample.add_mutually_exclusive_group()
    either.add_argument('--sample', metavar='TRAIN/DEV/TEST', help='or all (default: 800/100/100)')
    either.add_argument('--ids', type=Path, metavar='FILE', help='the clips to take, one id a line')
    sample.add_argument('--seed', type=int, help='draws another sample (default: 0)')


def run(args: argparse.Namespace) -> None:
    from mmslr.apis.synthesis import synthesize_views

    changes = {
        'rotate.views': args.views and ' '.join(args.views).replace(',', ' ').split(),
        'rotate.front_rendered': args.front_rendered or None,
        'rotate.random_views': args.random_views,
        'render.depth': args.depth or None,
        'sample': args.sample,
        'seed': args.seed,
    }
    arguments = batch_arguments(args, changes)
    if manifest := synthesize_views(**arguments, ids=args.ids, preview=args.preview):
        print(manifest)
