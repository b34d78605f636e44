"""Run the whole method on a generated corpus, in minutes on a CPU.

It downloads nothing, but for the landmark networks that --synthesize needs. Running it again
reuses whatever is finished.
"""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--work-dir', type=Path, help='default: work_dirs/demo, with _synthesized and _quick added'
    )
    parser.add_argument(
        '--synthesize',
        action='store_true',
        help='train on side views synthesized from frontal video, and test on filmed ones',
    )
    parser.add_argument(
        '--quick', action='store_true', help='check the installation on a corpus too small to learn'
    )


def run(args: argparse.Namespace) -> None:
    print('Loading PyTorch and MMAction2...', file=sys.stderr)
    from mmslr.apis.demo import run_demo
    from mmslr.apis.study.table import markdown_table
    from mmslr.structures import NAMED_VIEWS

    name = 'demo' + '_synthesized' * args.synthesize + '_quick' * args.quick
    results = run_demo(args.work_dir or Path('work_dirs', name), args.quick, args.synthesize)

    keys = {view: f'wer/{view}' for view in NAMED_VIEWS} | {'Side views': 'wer/side', 'All': 'wer'}
    columns = [
        [name, *(f'{metrics[key]:.1f}' for key in keys.values())]
        for name, metrics in results.metrics.items()
    ]
    print('\nWER in percent on the synthetic test split, whose signers are unseen:\n')
    print(markdown_table([['View', *keys], *columns]))
    if not args.synthesize:
        print('\nThe student saw exact side views, so this is an upper bound. See --synthesize.')
    if args.quick:
        print('\nThe quick form trains too little to learn. Leave out --quick for real figures.')

    print(f'\n{results.example.video}')
    for name, glosses in {'Signed': results.example.glosses, **results.transcripts}.items():
        print(f'  {name + ":":9}{" ".join(glosses) or "(nothing)"}')
    print(f'\nThe student: {results.checkpoints["Student"]}')
    print(f'The seven views: {results.picture}')
