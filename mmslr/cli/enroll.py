"""Make a recognizer from a few examples of each sign, with no training.

The examples are videos, photos or keypoints. The result is an isolated checkpoint that can also
say "none of these", and spot its signs in a long video.
"""

import argparse
from typing import TYPE_CHECKING

from mmslr.cli._options import (
    add_device_option,
    add_import_option,
    add_manifest_options,
    add_trust_option,
)

if TYPE_CHECKING:
    from mmslr.inference.enrolling.gallery import Gallery

_PAIRS_TO_SHOW = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'source',
        nargs='?',
        metavar='SOURCE',
        help='a folder with one subfolder for each sign, or a manifest, for its training rows',
    )
    parser.add_argument('--out', required=True, metavar='FILE.pth', help='the checkpoint to write')
    parser.add_argument('--add', action='store_true', help='keep the signs that are in --out')
    parser.add_argument(
        '--remove', nargs='+', default=[], metavar='GLOSS', help='take these out of --out first'
    )
    parser.add_argument('--overwrite', action='store_true', help='drop what else is in --out')
    parser.add_argument(
        '--encoder',
        metavar='FILE.pth',
        help='an isolated checkpoint (default: the shipped one); with --add, it reads the earlier '
        'examples again',
    )
    parser.add_argument('--layout', default='', help='what arrays hold, such as hands42:xyz')
    add_device_option(parser)
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    from mmslr.apis import enroll_signs
    from mmslr.apis.configs import import_modules

    import_modules(args.imports)
    names = ('encoder', 'add', 'remove', 'overwrite', 'encoding', 'fps', 'layout', 'device')
    gallery = enroll_signs(args.source, args.out, **{name: getattr(args, name) for name in names})
    print(f'{args.out} knows {len(gallery.glosses)} signs, from {len(gallery.classes)} examples.')
    print('\n'.join(_report(gallery)))


def _report(gallery: 'Gallery') -> list[str]:
    tested, confusions = gallery.leave_one_out()
    if not tested:
        pairs = gallery.closest_pairs(_PAIRS_TO_SHOW)
        lines = ['With one example of each, none can be left out to test the others.']
        return lines + [f'  {a} is like {b} (cosine {cosine:.2f})' for a, b, cosine in pairs]
    right = tested - sum(confusion.times for confusion in confusions)
    lines = [f'Left out in turn, {right} of {tested} are recognized ({right / tested:.0%}).']
    return lines + [
        f'  {gloss} is taken for {other} ({times} of {examples})'
        for gloss, other, times, examples in confusions[:_PAIRS_TO_SHOW]
    ]
