"""Write a recognizer as one ONNX file, for clips of any length."""

import argparse
from pathlib import Path

from mmslr.cli._options import add_import_option, add_manifest_options, add_trust_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help='an mmslr checkpoint')
    parser.add_argument('--out', metavar='FILE.onnx', help='default: beside the checkpoint')
    parser.add_argument('--int8', action='store_true', help='quantize the backbone; needs --data')
    parser.add_argument(
        '--data', metavar='MANIFEST', help='or a folder of signs, to calibrate int8 on'
    )
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    from mmslr.apis import export_onnx
    from mmslr.apis.configs import import_modules
    from mmslr.structures import read_manifest

    import_modules(args.imports)
    checkpoint = Path(args.checkpoint)
    out = args.out or checkpoint.parent / f'{checkpoint.stem}{".int8" * args.int8}.onnx'
    data = read_manifest(args.data, args.encoding, args.fps) if args.data else None
    export_onnx(checkpoint, out, args.int8, data)
    print(out)
