"""Calibrate an isolated model's confidence, so that it can say "none of these".

It needs clips that the model was not trained on. Rows with no gloss, or with one that the model
lacks, count as other signs or as rest. An enrolled model is calibrated already.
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
    parser.add_argument('checkpoint', help='an mmslr checkpoint of isolated signs')
    parser.add_argument('--data', metavar='MANIFEST', required=True, help='or a folder of signs')
    parser.add_argument('--split', default='dev', metavar='NAME', help='default: dev')
    parser.add_argument('--out', metavar='FILE.pth', help='default: NAME.calibrated.pth beside it')
    add_device_option(parser)
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    from mmslr.apis import calibrate_model
    from mmslr.apis.configs import import_modules
    from mmslr.structures import read_manifest

    import_modules(args.imports)
    checkpoint = Path(args.checkpoint)
    out = args.out or checkpoint.parent / f'{checkpoint.stem}.calibrated.pth'
    manifest = read_manifest(args.data, args.encoding, args.fps)
    shares = calibrate_model(checkpoint, manifest, out, args.split, args.device)
    print(
        f'It accepts {shares["accepted"]:.0f}% of these clips, and would reject '
        f'{shares["rejected"]:.0f}% if it did not know their signs.\nWrote {out}'
    )
