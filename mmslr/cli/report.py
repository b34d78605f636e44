"""Write one self-contained HTML page: a training's curves, and a test's errors."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'predictions',
        type=Path,
        metavar='RUN',
        help="the --work-dir of `mmslr train` or `mmslr test`, or a test's predictions.json",
    )
    parser.add_argument(
        '--out', type=Path, metavar='FILE.html', help='default: report.html in that directory'
    )
    parser.add_argument(
        '--table', type=Path, metavar='FILE.csv', help='also write the sentences for a spreadsheet'
    )
    parser.add_argument(
        '--plot', type=Path, metavar='FILE', help='also save the curves as .png, .pdf or .svg'
    )
    parser.add_argument('--protocol', metavar='NAME', help="default: the run's own")


def run(args: argparse.Namespace) -> None:
    from mmslr.apis.reporting import write_report

    options = {'table': args.table, 'plot': args.plot, 'protocol': args.protocol}
    page = write_report(args.predictions, args.out, **options)
    print(*filter(None, [page, args.table, args.plot]), sep='\n')
