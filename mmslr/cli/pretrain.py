"""Pretrain the sign encoder on generated signs.

mmslr comes with the result, so this is for trying changes. Running it again resumes.
"""

import argparse

from mmslr.cli._options import add_device_option, add_import_option
from mmslr.cli._runs import add_cfg_options, parse_cfg_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', nargs='?', default='sign_encoder', help='default: sign_encoder')
    parser.add_argument('--work-dir', help='where results go (default: work_dirs/CONFIG)')
    parser.add_argument('--seed', type=int, help='the random seed (default: 0)')
    parser.add_argument('--amp', action='store_true', help='compute in bfloat16')
    add_device_option(parser)
    add_cfg_options(parser, 'pretraining.steps=1000')
    add_import_option(parser)


def run(args: argparse.Namespace) -> None:
    from mmslr.apis import load_config, pretrain_encoder
    from mmslr.apis.configs import import_modules

    import_modules(args.imports)
    options = parse_cfg_options(args.cfg_options)
    flags = {'work_dir': args.work_dir, 'pretraining.seed': args.seed}
    options |= {key: value for key, value in flags.items() if value is not None}
    print(pretrain_encoder(load_config(args.config, options), args.amp, args.device))
