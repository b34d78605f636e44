"""Train a recognizer, and its teacher first if the config has one."""

import argparse
import sys

from mmslr.cli._next_steps import next_steps
from mmslr.cli._runs import add_run_options, read_config, seed_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or a name from `mmslr configs`')
    add_run_options(parser)
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        metavar='CHECKPOINT',
        help='continue from this checkpoint, or from the last one in the work directory',
    )
    parser.add_argument('--amp', action='store_true', help='train in mixed precision')
    parser.add_argument('--no-validate', action='store_true', help='do not score the dev split')
    parser.add_argument(
        '--auto-scale-lr', action='store_true', help='scale the learning rate with the global batch'
    )
    parser.add_argument('--seed', type=seed_number, help='the random seed')
    parser.add_argument('--diff-rank-seed', action='store_true', help='add the rank to the seed')
    parser.add_argument('--deterministic', action='store_true', help='use deterministic kernels')


def run(args: argparse.Namespace) -> None:
    from mmengine.dist import is_main_process

    from mmslr.apis.runs import train_model

    cfg = read_config(args)
    if args.resume:
        cfg.resume = 'latest' if args.resume == 'auto' else args.resume
    if args.no_validate:
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    if args.amp:
        cfg.merge_from_dict({'optim_wrapper.type': 'AmpOptimWrapper'})
    if args.auto_scale_lr:
        cfg.merge_from_dict({'auto_scale_lr.enable': True})
    cfg.randomness = {'seed': None, **(cfg.get('randomness') or {})}
    if args.seed is not None:
        cfg.randomness.seed = args.seed
    for flag in ('diff_rank_seed', 'deterministic'):
        if getattr(args, flag):
            cfg.randomness[flag] = True
    best = train_model(cfg)
    if best and is_main_process():
        print(best, flush=True)
        print(next_steps(best, cfg, args), file=sys.stderr)
