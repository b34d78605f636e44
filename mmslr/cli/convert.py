"""Import a checkpoint of VAC, SMKD, SEN, CorrNet, SignGraph or MSKA.

No code in either file runs. The frame rate and protocol are known for the vocabularies of
PHOENIX-2014, PHOENIX-2014T and CSL-Daily.
"""

import argparse
import sys

from mmslr.cli._options import positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help="the peer's .pt or .pth file")
    parser.add_argument(
        '--vocabulary',
        required=True,
        metavar='FILE',
        help="the peer's gloss_dict.npy, or MSKA's gloss2ids.pkl",
    )
    parser.add_argument('--out', required=True, metavar='FILE.pth', help='the mmslr checkpoint')
    parser.add_argument('--fps', type=positive_number, help='the rate that it was trained at')
    parser.add_argument('--protocol', metavar='NAME', help='how `mmslr test` scores it')


def run(args: argparse.Namespace) -> None:
    from mmslr.apis import convert_checkpoint

    found = convert_checkpoint(args.checkpoint, args.vocabulary, args.out, args.fps, args.protocol)
    corpus = f', as in {found["corpus"]}' if found['corpus'] else ''
    rate = f'{found["fps"]:g} frames/s' if found['fps'] else 'no frame rate'
    print(
        f'{found["model"]} with {found["glosses"]:,} glosses{corpus}; {rate}; '
        f'protocol {found["protocol"]}.',
        file=sys.stderr,
    )
    if not found['fps']:
        print('Videos will not be resampled. Give the training rate with --fps.', file=sys.stderr)
    print(args.out)
