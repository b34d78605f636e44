"""Flags that several commands share."""

import argparse
import math
import os


def positive_number(text: str) -> float:
    value = float(text.replace(',', '.'))
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f'{text} is not a positive number')
    return value


def add_manifest_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--encoding', help='text encoding of the manifest (default: UTF-8)')
    parser.add_argument(
        '--fps',
        type=positive_number,
        help='frame rate of the frame folders and arrays that have none in the manifest',
    )


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')


def add_import_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--import',
        dest='imports',
        action='append',
        default=[],
        metavar='MODULE',
        help='a module that registers components of your own; may be repeated',
    )


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    class Trust(argparse.Action):
        def __call__(self, *_: object, **__: object) -> None:
            # Through the environment, so that it reaches worker processes too.
            os.environ['MMSLR_TRUST_CHECKPOINTS'] = '1'

    parser.add_argument(
        '--trust-checkpoint',
        action=Trust,
        nargs=0,
        help='load a checkpoint that holds more than data, and let it run its code',
    )
