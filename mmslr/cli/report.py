"""Write one self-contained HTML page about the errors of a test run."""

import argparse
from pathlib import Path

from mmslr.safety import InputError, check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'predictions',
        type=Path,
        metavar='RUN',
        help='the --work-dir of `mmslr test`, or its predictions.json',
    )
    parser.add_argument(
        '--out', type=Path, metavar='FILE.html', help='default: report.html beside the predictions'
    )
    parser.add_argument(
        '--table', type=Path, metavar='FILE.csv', help='also write the sentences for a spreadsheet'
    )
    parser.add_argument('--protocol', metavar='NAME', help="default: the run's own")


def run(args: argparse.Namespace) -> None:
    from mmslr.scoring import get_protocol, read_predictions
    from mmslr.visualization.report import Report

    transcripts, protocol = read_predictions(args.predictions)
    folder = args.predictions if args.predictions.is_dir() else args.predictions.parent
    page = args.out or folder / 'report.html'
    for path, suffixes in ((page, ('.html', '.htm')), (args.table, ('.csv',))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f'{path}: the name must end in {suffixes[0]}.')
    if not any(transcript.reference for transcript in transcripts):
        raise InputError(
            f'{args.predictions}: the split has no reference glosses, so there are no errors to '
            'report. Test on a labelled split.'
        )
    check_outputs([page, args.table], [args.predictions])
    report = Report(folder.resolve().name, transcripts, get_protocol(args.protocol or protocol))
    report.write_page(page)
    print(page)
    if args.table:
        report.write_table(args.table)
        print(args.table)
