"""Count a model's parameters and FLOPs, and measure its peak memory.

It needs no corpus and downloads no weights.
"""

import argparse
import json

from mmslr.cli._media import positive_count
from mmslr.cli._runs import add_inspection_options, read_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inspection_options(parser)
    parser.add_argument(
        '--frames',
        type=positive_count,
        default=100,
        metavar='N',
        help="the clip's length at the model's rate, before any sampling (default: 100)",
    )
    parser.add_argument(
        '--glosses',
        type=positive_count,
        metavar='N',
        help="the size of the vocabulary (default: the corpus's, or 1000 without one)",
    )
    parser.add_argument(
        '--train-step',
        action='store_true',
        help="also measure a training step, with the config's batch size and precision",
    )
    parser.add_argument('--json', action='store_true', help='print the figures as JSON')


def run(args: argparse.Namespace) -> None:
    from dataclasses import asdict

    from mmslr.apis.excerpts import checkpoint_of
    from mmslr.apis.profiling import profile_model

    profile = profile_model(
        read_config(args),
        args.data,
        frames=args.frames,
        glosses=args.glosses,
        train_step=args.train_step,
        checkpoint=checkpoint_of(args.config),
    )
    print(json.dumps(asdict(profile), indent=2) if args.json else profile.describe())
