"""Compute the word error rate of a file of hypotheses.

Each file may be STM, CTM, trn, a manifest or folder of signs, a test run's predictions.json, or
text with a sentence on each line, with or without an id before it.
"""

import argparse
import json
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('reference', type=Path, metavar='REFERENCE')
    parser.add_argument('hypothesis', type=Path, metavar='HYPOTHESIS')
    parser.add_argument(
        '--protocol',
        metavar='NAME',
        help="plain, phoenix2014, phoenix2014t or vac (default: plain, or a test run's own)",
    )
    parser.add_argument(
        '--against',
        type=Path,
        metavar='FILE',
        help="another system's hypotheses, for a paired test",
    )
    parser.add_argument(
        '--split', metavar='NAME', help="the manifest's split (default: that of the hypotheses)"
    )
    parser.add_argument(
        '--ids',
        action=argparse.BooleanOptionalAction,
        help='whether each line of plain text starts with an id (default: as the text shows)',
    )
    parser.add_argument('--encoding', help='text encoding of the files (default: UTF-8)')
    parser.add_argument('--json', action='store_true', help='print the result as JSON')


def run(args: argparse.Namespace) -> None:
    from mmslr.scoring import wer_results
    from mmslr.scoring.pairing import pair_files

    protocol = wer_results.choose_protocol(args.protocol, args.hypothesis)
    paths = [args.hypothesis, *([args.against] if args.against else [])]
    systems = pair_files(args.reference, paths, args.split, args.encoding, args.ids)
    for path, system in zip(paths, systems, strict=True):
        if system.missing:
            print(f'{path}: {wer_results.describe_missing(system)}', file=sys.stderr)
    result = wer_results.score_systems(systems, protocol)
    if args.json:
        print(json.dumps(result, indent=2, ensure_ascii=False))
    else:
        print(wer_results.describe_result(result))
