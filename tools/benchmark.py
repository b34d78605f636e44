#!/usr/bin/env python
"""Measure each speed and memory figure beside its baseline. See docs/results.md.

mmslr and the baseline run in turns, and the median counts. Memory is the whole process's peak,
libraries included, or on a GPU torch's peak allocation. Each module of tools/benchmarks describes
its workload and its baseline.
"""

import argparse
import importlib
import json
import math
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import benchmarks
from benchmarks import Options
from mmslr.safety import InputError

_MODULES = pkgutil.iter_modules(benchmarks.__path__)
NAMES = [module.name.replace('_', '-') for module in _MODULES if not module.name.startswith('_')]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'names', nargs='*', metavar='NAME', help=f'{", ".join(NAMES)} (default: all)'
    )
    parser.add_argument('--json', action='store_true', help='print the raw figures as well')
    parser.add_argument('--device', choices=['cpu', 'cuda'], help='default: cuda if there is one')
    parser.add_argument('--repeats', type=int, default=Options.repeats, help='runs per median')
    parser.add_argument('--quick', action='store_true', help='toy sizes, to see that it runs')
    parser.add_argument('--video', type=Path, help='a recording of a signer (default: synthetic)')
    parser.add_argument('--cameras', type=Path, help='a folder of calibrated recordings')
    parser.add_argument('--holistic', type=Path, help='a Python that has mediapipe, for `pose`')
    parser.add_argument('--before', type=Path, help="an earlier mmslr's checkout, for `start`")
    parser.add_argument(
        '--minutes', type=float, default=Options.minutes, help='the length of video for `segment`'
    )
    parser.add_argument(
        '--cpu-time', action='store_true', help='use one thread and CPU time, on a busy machine'
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if unknown := sorted(set(args.names) - set(NAMES)):
        parser.error(f'no benchmark is named {unknown[0]}; choose from {", ".join(NAMES)}')
    if args.repeats < 1:
        parser.error('--repeats must be 1 or more')
    if not 0 < args.minutes < math.inf:
        parser.error('--minutes must be above 0')
    if args.video and not args.video.exists():
        parser.error(f'--video {args.video} does not exist')

    import torch

    from benchmarks._timing import one_thread

    has_gpu = torch.cuda.is_available()
    if args.device == 'cuda' and (args.cpu_time or not has_gpu):
        parser.error('--device cuda needs a GPU that torch can see, and cannot use --cpu-time')
    device = args.device or ('cuda' if has_gpu and not args.cpu_time else 'cpu')
    options = Options(
        device,
        args.repeats,
        args.quick,
        args.video,
        args.cpu_time,
        args.cameras,
        args.holistic,
        args.before,
        args.minutes,
    )
    needs = {'synthesis-cameras': args.cameras, 'pose': args.holistic}
    names = args.names or [name for name in NAMES if needs.get(name, True)]
    with redirect_stdout(sys.stderr), one_thread() if args.cpu_time else nullcontext():
        reports = [_measure(name, options) for name in names]
    rows = [row for report in reports for row in report or ()]
    print(json.dumps(rows, indent=2) if args.json else _table(rows))
    return 2 if None in reports else 0


def _measure(name: str, options: Options) -> list[dict[str, Any]] | None:
    """``None`` if it cannot run here, which must not cost the others their results."""
    print(f'Measuring {name}')
    try:
        return importlib.import_module(f'benchmarks.{name.replace("-", "_")}').run(options)
    except InputError as error:
        print(f'{name} was not measured: {error}')
        return None


def _table(rows: Sequence[dict[str, Any]]) -> str:
    lines = [f'{"benchmark":32}{"ratio":>8}{"target":>8}  met']
    for row in rows:
        met = 'yes' if row['met'] else 'no'
        lines.append(f'{row["name"]:32}{row["ratio"]:8.2f}{row["target"]:8.2f}  {met}')
    return '\n'.join(lines)


if __name__ == '__main__':
    sys.exit(main())
