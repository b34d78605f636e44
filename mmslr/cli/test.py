"""Score a checkpoint on a split, and write metrics.json and the predictions."""

import argparse
import json

from mmslr.cli._runs import add_run_options, read_config
from mmslr.safety import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'config', help="a config file, a shipped config's name, or a checkpoint for its own config"
    )
    parser.add_argument('checkpoint', nargs='?', help='not needed by an ensemble config')
    add_run_options(parser)
    parser.add_argument(
        '--split', metavar='NAME', help="the split to score (default: the config's)"
    )
    parser.add_argument(
        '--cameras',
        nargs='*',
        metavar='VIEW',
        help='pool these views of each utterance into one sentence; with none named, all of them',
    )
    parser.add_argument('--dump', metavar='FILE.pkl', help="also save MMAction2's result pickle")
    parser.add_argument('--show', action='store_true', help='show the predictions in a window')
    parser.add_argument('--show-dir', help='save videos with the predictions drawn on them')
    parser.add_argument('--interval', type=int, default=1, help='show every so many clips')
    parser.add_argument('--wait-time', type=float, default=2, help='seconds to show each clip')


def run(args: argparse.Namespace) -> None:
    from mmengine.dist import is_main_process

    from mmslr.apis.runs import evaluate_model

    cfg = read_config(args)
    if args.dump:
        if not args.dump.endswith(('.pkl', '.pickle')):
            raise InputError(f'--dump {args.dump}: the name must end in .pkl.')
        metrics = cfg.test_evaluator
        metrics = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
        cfg.test_evaluator = [*metrics, {'type': 'DumpResults', 'out_file_path': args.dump}]
    if args.show or args.show_dir:
        cfg.default_hooks.visualization = {
            'type': 'GlossVisualizationHook',
            'enable': True,
            'show': args.show,
            'out_dir': args.show_dir,
            'interval': args.interval,
            'wait_time': args.wait_time,
        }
    checkpoint = args.checkpoint or (args.config if args.config.endswith('.pth') else None)
    cameras = args.cameras or args.cameras is not None
    results = evaluate_model(cfg, checkpoint, split=args.split, cameras=cameras)
    if is_main_process():
        print(json.dumps(results, indent=2, ensure_ascii=False))
