"""Make a synthetic multi-view corpus of invented signs.

Running it again finishes an interrupted corpus, and leaves a finished one as it is.
"""

import argparse
from pathlib import Path
from typing import Any

_SPLITS = ('train', 'dev', 'test')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='a folder to fill')
    parser.add_argument('--workers', type=int, help='processes (default: one a core)')

    corpus = parser.add_argument_group('the corpus', argument_default=argparse.SUPPRESS)
    corpus.add_argument('--seed', type=int, help='default: 0')
    corpus.add_argument('--signs', type=int, help='size of the vocabulary (default: 20)')
    corpus.add_argument(
        '--paired-share', type=float, help='share of the signs in minimal pairs (default: 0.7)'
    )
    corpus.add_argument(
        '--sentence-length', type=int, nargs=2, metavar=('FEWEST', 'MOST'), help='default: 3 5'
    )
    corpus.add_argument(
        '--zipf', type=float, help='signs are used in proportion to 1 / rank ** ZIPF (default: 0)'
    )
    corpus.add_argument(
        '--grammar', type=float, help='how often a usual successor follows a sign (default: 0)'
    )
    corpus.add_argument('--isolated', action='store_true', help='one sign a clip')
    corpus.add_argument('--size', type=int, help='side of a picture in pixels (default: 64)')
    corpus.add_argument('--fps', type=float, help='default: 12')
    corpus.add_argument('--sign-seconds', type=float, help='mean time of a sign (default: 0.75)')
    corpus.add_argument('--depth', action='store_true', help='also write depth videos')
    corpus.add_argument('--keypoints', action='store_true', help='also write exact 3D keypoints')

    splits = parser.add_argument_group('its splits', argument_default=argparse.SUPPRESS)
    each: dict[str, Any] = {'nargs': 3, 'metavar': ('TRAIN', 'DEV', 'TEST')}
    some: dict[str, Any] = {'nargs': '+', 'choices': _SPLITS}
    splits.add_argument('--sentences', type=int, **each, help='default: 400 24 60')
    splits.add_argument('--signers', type=int, **each, help='default: 100 12 30')
    splits.add_argument(
        '--side-share', type=float, **each, help='sentences with side views (default: 0.2 1 1)'
    )
    splits.add_argument(
        '--distance', type=float, **each, help="scales the cameras' distance (default: 1 1 1)"
    )
    for split in _SPLITS:
        splits.add_argument(
            f'--{split}-views',
            nargs='+',
            metavar='VIEW',
            help=f'side views of {split} (default: R90 L60 R45 L30 D30 U30)',
        )
    splits.add_argument('--random-views', **some, help='splits with side views at random angles')
    splits.add_argument('--green-screen', **some, help='splits filmed before a green screen')


def run(args: argparse.Namespace) -> None:
    from dataclasses import fields

    from mmslr.generated import CorpusSpec, generate_corpus, write_views_picture
    from mmslr.safety.shards import own_cores

    given = vars(args)
    settings = {f.name: given[f.name] for f in fields(CorpusSpec) if f.name in given}
    for index, split in enumerate(_SPLITS):
        numbers = ('sentences', 'signers', 'side_share', 'distance')
        own: dict[str, Any] = {key: given[key][index] for key in numbers if key in given}
        own |= {key: split in given.get(key, ()) for key in ('random_views', 'green_screen')}
        if f'{split}_views' in given:
            own['side_views'] = given[f'{split}_views']
        settings[split] = own
    spec = CorpusSpec.from_dict(settings)
    manifest = generate_corpus(args.out, spec, args.workers or own_cores())
    write_views_picture(args.out / 'views.png', spec)
    print(manifest)
