"""The commands that make a corpus, check one, or add views and keypoints to it."""

import argparse
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from mmslr.cli.options import (
    add_batch_options,
    add_manifest_options,
    add_worker_options,
    batch_arguments,
    positive_count,
    positive_number,
)
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_FRAME_SIDE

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
_SPLITS = ('train', 'dev', 'test')


def prepare_arguments(parser: argparse.ArgumentParser) -> None:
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
        help='default: signer, where the tiers name three or more people',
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


def run_prepare(args: argparse.Namespace) -> None:
    """Write the manifest of a public corpus, ELAN files or a folder."""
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


def check_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('manifest', type=Path, metavar='MANIFEST', help='or a folder of signs')
    add_manifest_options(parser)
    parser.add_argument(
        '--isolated', action='store_true', help='each gloss cell is one label, as in a folder'
    )
    parser.add_argument(
        '--reader', choices=('pyav', 'decord'), default='pyav', help="the config's (default: pyav)"
    )
    parser.add_argument(
        '--stride', type=positive_count, default=4, help='frames per CTC step (default: 4)'
    )
    parser.add_argument(
        '--max-frames', type=positive_count, default=230, help='the training clamp (default: 230)'
    )
    parser.add_argument(
        '--quick', action='store_true', help='decode only the first and last frame of each file'
    )
    add_worker_options(parser)
    parser.add_argument('--json', action='store_true', help='print the findings as JSON')


def run_check(args: argparse.Namespace) -> int:
    """List every problem in a corpus by row, and print its statistics.

    The exit status is 2 if there are errors, and 0 if there are only warnings.
    """
    from dataclasses import fields

    from mmslr.corpora.checking import CheckOptions, check_manifest

    options = CheckOptions(**{field.name: vars(args)[field.name] for field in fields(CheckOptions)})
    findings = check_manifest(args.manifest, options, args.encoding, args.fps)
    if args.json:
        problems = [problem._asdict() for problem in findings.problems]
        print(json.dumps(vars(findings) | {'problems': problems}, indent=2, ensure_ascii=False))
    else:
        print(findings.describe())
    return 2 if findings.errors else 0


def generate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='a folder to fill')
    parser.add_argument('--workers', type=int, help='processes (default: one a core)')

    corpus = parser.add_argument_group('the corpus', argument_default=argparse.SUPPRESS)
    corpus.add_argument('--seed', type=int, help='decides signs and signers (default: 0)')
    corpus.add_argument('--signs', type=int, help='size of the vocabulary (default: 20)')
    corpus.add_argument(
        '--paired-share', type=float, help='share of the signs in minimal pairs (default: 0.7)'
    )
    corpus.add_argument(
        '--sentence-length',
        type=int,
        nargs=2,
        metavar=('FEWEST', 'MOST'),
        help='signs in a sentence (default: 3 5)',
    )
    corpus.add_argument(
        '--zipf', type=float, help='signs are used in proportion to 1 / rank ** ZIPF (default: 0)'
    )
    corpus.add_argument(
        '--grammar', type=float, help='the chance that a usual successor follows (default: 0)'
    )
    corpus.add_argument('--isolated', action='store_true', help='one sign a clip')
    corpus.add_argument('--size', type=int, help='side of a picture in pixels (default: 64)')
    corpus.add_argument('--fps', type=float, help='frame rate (default: 12)')
    corpus.add_argument('--sign-seconds', type=float, help='mean time of a sign (default: 0.75)')
    corpus.add_argument('--depth', action='store_true', help='also write depth videos')
    corpus.add_argument('--keypoints', action='store_true', help='also write exact 3D keypoints')

    splits = parser.add_argument_group('its splits', argument_default=argparse.SUPPRESS)
    each: dict[str, Any] = {'nargs': 3, 'metavar': ('TRAIN', 'DEV', 'TEST')}
    some: dict[str, Any] = {'nargs': '+', 'choices': _SPLITS}
    splits.add_argument('--sentences', type=int, **each, help='how many (default: 400 24 60)')
    splits.add_argument('--signers', type=int, **each, help='how many (default: 100 12 30)')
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


def run_generate(args: argparse.Namespace) -> None:
    """Make a synthetic multi-view corpus of invented signs.

    Running it again finishes an interrupted corpus, and leaves a finished one as it is.
    """
    from dataclasses import fields

    from mmslr.generated import CorpusSpec, generate_corpus, write_views_picture
    from mmslr.safety.workers import own_cores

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


def pose_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch_options(parser)
    parser.add_argument(
        '--3d',
        dest='three_d',
        action='store_true',
        help='write the joints of the fitted body, in metres from the pelvis',
    )


def run_pose(args: argparse.Namespace) -> None:
    """Save the signer's 133 keypoints in videos, with a manifest."""
    from mmslr.apis.synthesis import estimate_poses

    if manifest := estimate_poses(**batch_arguments(args, {}), three_d=args.three_d):
        print(manifest)


def synthesize_arguments(parser: argparse.ArgumentParser) -> None:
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
        help='N more views of each clip, at random angles (only those, with --views Front)',
    )
    views.add_argument(
        '--front-rendered', action='store_true', help='also render the frontal view, as a control'
    )
    views.add_argument('--depth', action='store_true', help='also write depth videos')
    views.add_argument('--preview', action='store_true', help='also write a contact sheet per clip')

    sample = parser.add_argument_group("a manifest's sample")
    either = sample.add_mutually_exclusive_group()
    either.add_argument('--sample', metavar='TRAIN/DEV/TEST', help='or all (default: 800/100/100)')
    either.add_argument('--ids', type=Path, metavar='FILE', help='the clips to take, one id a line')
    sample.add_argument('--seed', type=int, help='draws another sample (default: 0)')


def run_synthesize(args: argparse.Namespace) -> None:
    """Make side views of a frontal video, or of a corpus.

    Running it again finishes what is missing, and redoes the clips whose source has changed.
    """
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
