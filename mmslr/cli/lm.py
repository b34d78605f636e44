"""Give a trained continuous model a gloss language model, or another one.

It counts the n-grams of the manifest's training split, or of a text, and tunes their weight on the
dev split. Nothing is trained again.
"""

import argparse
from pathlib import Path

from mmslr.cli._options import (
    add_device_option,
    add_import_option,
    add_manifest_options,
    add_trust_option,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help='an mmslr checkpoint that reads sentences')
    parser.add_argument('--data', metavar='MANIFEST', help='the corpus')
    parser.add_argument(
        '--text', metavar='FILE', help='count this instead: one sentence a line, in --encoding'
    )
    parser.add_argument('--order', type=int, default=3, metavar='N', help='default: 3')
    parser.add_argument('--weight', type=float, help='of its log-probability (default: tuned)')
    parser.add_argument('--bonus', type=float, help='added for each gloss (default: tuned)')
    parser.add_argument('--split', default='dev', metavar='NAME', help='to tune on (default: dev)')
    parser.add_argument('--out', metavar='FILE.pth', help='default: NAME.lm.pth beside it')
    add_device_option(parser)
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    from mmslr.apis.configs import import_modules
    from mmslr.apis.language_models import add_language_model
    from mmslr.engine.language_models import describe_fit

    import_modules(args.imports)
    checkpoint = Path(args.checkpoint)
    out = args.out or checkpoint.parent / f'{checkpoint.stem}.lm.pth'
    names = ('text', 'order', 'weight', 'bonus', 'split', 'encoding', 'fps', 'device')
    options = {name: getattr(args, name) for name in names}
    figures = add_language_model(checkpoint, out, args.data, **options)
    print(f'{describe_fit(figures)}\nWrote {out}')
