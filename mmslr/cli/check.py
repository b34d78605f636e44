"""List every problem in a corpus by row, and print its statistics.

The exit status is 2 if there are errors, and 0 if there are only warnings.
"""

import argparse
import json
from pathlib import Path

from mmslr.cli._media import add_worker_options, positive_count
from mmslr.cli._options import add_manifest_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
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


def run(args: argparse.Namespace) -> int:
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
