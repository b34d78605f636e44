"""Write the manifest of a corpus, from its official release, ELAN files or folders of signs."""

import argparse
import re
from functools import partial
from pathlib import Path
from typing import Any

from mmslr.cli._media import add_worker_options, positive_count
from mmslr.cli._options import add_manifest_options, positive_number
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_FRAME_SIDE

_CORPORA = {
    'phoenix2014': 'RWTH-PHOENIX-Weather 2014',
    'phoenix2014t': 'RWTH-PHOENIX-Weather 2014T',
    'csl-daily': 'CSL-Daily',
    'mm-wlauslan': 'MM-WLAuslan',
    'wlasl': 'WLASL',
    'autsl': 'AUTSL',
    'mska': "the keypoints of PHOENIX or CSL-Daily that MSKA's authors released",
    'folder': 'your own videos or keypoints, with a subfolder for each sign',
    'elan': 'your own ELAN files, with their videos',
    'manifest': 'your own manifest, to pack it or to leave out its missing clips',
}
_CORPUS_OPTIONS = (
    *('fps', 'layout', 'protocol', 'test_list', 'classes', 'boxes', 'tier', 'view'),
    *('sentence_tier', 'pause', 'split_by', 'dev', 'test', 'gloss_map', 'min_count'),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest='corpus', metavar='CORPUS', required=True)
    parsers = {name: commands.add_parser(name, help=about) for name, about in _CORPORA.items()}
    for name, corpus in parsers.items():
        _add_common_arguments(corpus, name)
    _add_elan_arguments(parsers['elan'].add_argument_group('ELAN (names may hold * and ?)'))
    parsers['folder'].add_argument(
        '--fps', type=positive_number, help='frame rate of the frame folders and arrays'
    )
    parsers['folder'].add_argument(
        '--layout', default='', help='what the arrays hold, such as hands42:xyz'
    )
    parsers['mm-wlauslan'].add_argument(
        '--protocol',
        choices=('cross-view', 'front', 'all'),
        default='cross-view',
        help='the cameras to use (default: cross-view, which tests from the sides alone)',
    )
    parsers['mm-wlauslan'].add_argument(
        '--test-list', type=Path, metavar='FILE', help="the challenge's list of <id>_<camera>"
    )
    parsers['wlasl'].add_argument(
        '--classes', type=positive_count, metavar='N', help='100 for WLASL100 (default: all)'
    )
    parsers['wlasl'].add_argument(
        '--boxes', action='store_true', help='crop to the signer; needs videos at their full size'
    )


def _add_common_arguments(parser: argparse.ArgumentParser, corpus: str) -> None:
    if corpus == 'manifest':
        parser.add_argument('root', type=Path, metavar='MANIFEST')
        parser.add_argument('--out', type=Path, required=True, metavar='DIR')
        add_manifest_options(parser)
    else:
        default = Path('data', corpus.replace('-', '_'))
        parser.add_argument('root', type=Path, metavar='ROOT', help="the corpus's folder")
        parser.add_argument(
            '--out', type=Path, default=default, metavar='DIR', help=f'default: {default}'
        )
    if corpus not in ('manifest', 'folder', 'mska'):
        parser.add_argument('--encoding', help='text encoding of the label files (default: UTF-8)')
    missing = parser.add_mutually_exclusive_group()
    for choice, about in (('allow', 'with'), ('drop', 'without')):
        missing.add_argument(
            f'--{choice}-missing',
            dest='if_missing',
            action='store_const',
            const=choice,
            default='stop',
            help=f'write the manifest even if clips are missing, {about} their rows',
        )
    packing = parser.add_argument_group('packing')
    packing.add_argument(
        '--pack', action='store_true', help='store each clip as one cut, cropped and resized video'
    )
    packing.add_argument(
        '--size',
        type=_size,
        help='WIDTHxHEIGHT, or one number to shrink the shorter side to (default: 256)',
    )
    packing.add_argument(
        '--crf', type=int, choices=range(52), metavar='0..51', help='lower is better (default: 18)'
    )
    add_worker_options(packing)


def _add_elan_arguments(group: argparse._ActionsContainer) -> None:
    several: dict[str, Any] = {'action': 'extend', 'nargs': '+', 'default': []}
    group.add_argument('--tier', **several, metavar='NAME', help="each hand's gloss tier")
    cutting = group.add_mutually_exclusive_group()
    cutting.add_argument('--sentence-tier', metavar='NAME', help='cut at its annotations')
    cutting.add_argument(
        '--pause',
        type=positive_number,
        default=0.5,
        metavar='SECONDS',
        help='or cut at gaps this long (default: 0.5)',
    )
    group.add_argument(
        '--view',
        **several,
        type=_view,
        metavar='NAME=GLOB',
        help="a camera's linked video; GLOB may hold {signer} (default: the first, as Front)",
    )
    group.add_argument(
        '--split-by',
        choices=('signer', 'recording'),
        help='default: signer, where the tiers name three or more',
    )
    for split in ('dev', 'test'):
        about = f'the signers or recordings of {split} (default: a tenth of the glosses)'
        group.add_argument(f'--{split}', **several, metavar='NAME', help=about)
    group.add_argument(
        '--gloss-map', type=Path, metavar='FILE', help='a table with the columns gloss, replacement'
    )
    group.add_argument(
        '--min-count',
        type=positive_count,
        default=1,
        metavar='N',
        help='leave glosses that are rarer than this out of the training labels',
    )


def _size(text: str) -> int | tuple[int, int]:
    sides = [positive_count(side) for side in re.split('[xX×]', text, maxsplit=1)]
    if max(sides) > MAX_FRAME_SIDE:
        raise argparse.ArgumentTypeError(f'{text} is past the limit of {MAX_FRAME_SIDE} pixels')
    return (sides[0], sides[1]) if len(sides) == 2 else sides[0]


def _view(text: str) -> tuple[str, str]:
    name, _, pattern = map(str.strip, text.partition('='))
    if not name or not pattern:
        raise argparse.ArgumentTypeError(f"{text} is not NAME=GLOB, such as 'R45=*_right.mp4'")
    return name, pattern


def run(args: argparse.Namespace) -> None:
    from mmslr.apis import prepare_corpus

    quality = {key: vars(args)[key] for key in ('size', 'crf') if vars(args)[key] is not None}
    if quality and not args.pack:
        raise InputError(f'--{next(iter(quality))} applies to packed videos. Add --pack.')
    pack = None
    if args.pack:
        from mmslr.corpora.pack import PackOptions

        pack = PackOptions(workers=args.workers, time_limit=args.time_limit, **quality)
    options = {key: value for key, value in vars(args).items() if key in _CORPUS_OPTIONS}
    manifest = prepare_corpus(
        args.corpus,
        args.root,
        args.out,
        encoding=vars(args).get('encoding'),
        if_missing=args.if_missing,
        pack=pack,
        report=partial(print, flush=True),
        **options,
    )
    print(f'Wrote {manifest}')
