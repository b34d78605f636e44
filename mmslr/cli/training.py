"""The commands that train and test, and that list and download what they need."""

import argparse
import json
import shlex
import shutil
import sys
import textwrap
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from mmslr.cli.options import (
    add_cfg_options,
    add_config_options,
    add_device_option,
    add_import_option,
    add_run_options,
    parse_cfg_options,
    read_config,
    seed_number,
)
from mmslr.compat.mmaction import load_plugin
from mmslr.safety import InputError
from mmslr.safety.notices import tell
from mmslr.structures.config_files import list_configs

if TYPE_CHECKING:
    from mmengine.config import Config


_NARROWEST_SUMMARY = 30


def train_arguments(parser: argparse.ArgumentParser) -> None:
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


def run_train(args: argparse.Namespace) -> None:
    """Train a recognizer, and its teacher first if the config has one."""
    load_plugin()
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
        tell(_next_steps(best, cfg, args))


def _next_steps(best: Path, cfg: 'Config', args: argparse.Namespace) -> str:
    """The commands to suggest: one that recognizes a video, and one that tests on a split."""
    in_config = (cfg.get('custom_imports') or {}).get('imports') or ()
    own = [*args.imports, *([in_config] if isinstance(in_config, str) else in_config)]
    modules = [module for module in dict.fromkeys(own) if module != 'mmslr.plugin']
    imports = [word for module in modules for word in ('--import', module)]
    commands = [['mmslr', 'recognize', str(best), 'VIDEO', *imports]]
    if split := _split_to_test(cfg):
        data = ['--data', args.data] if args.data else []
        flags = [*data, '--split', split, '--work-dir', str(best.parent / split)]
        commands.append(['mmslr', 'test', str(best), *flags, *imports])
    return '\n  '.join(['Next:', *map(shlex.join, commands)])


def _split_to_test(cfg: 'Config') -> str | None:
    from mmslr.engine.dev_split import corpus_datasets, read_corpus
    from mmslr.engine.work_dir import WorkDir

    datasets = corpus_datasets(cfg, 'test_dataloader')
    try:
        splits = [{clip.split for clip in read_corpus(dataset).clips} for dataset in datasets]
    except InputError:  # The test's corpus need not be there yet.
        return None
    if splits and all('test' in found for found in splits):
        return 'test'
    was_scored = WorkDir(cfg.work_dir).read_record().get('history')
    return 'dev' if splits and (was_scored or all('dev' in found for found in splits)) else None


def test_arguments(parser: argparse.ArgumentParser) -> None:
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


def run_test(args: argparse.Namespace) -> None:
    """Score a checkpoint on a split, and save its predictions."""
    load_plugin()
    from mmengine.dist import is_main_process

    from mmslr.apis.runs import evaluate_model
    from mmslr.evaluation.pairing import MOST_SIGNERS_LISTED, describe_signers
    from mmslr.evaluation.wer import BY_SIGNER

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
        print(json.dumps(results, indent=2, ensure_ascii=False), flush=True)
        # So many signers push the main figure off the screen.
        if len(signers := results.get(BY_SIGNER, {})) > MOST_SIGNERS_LISTED:
            tell('\n'.join([f'WER {results["wer"]:.2f}%', *describe_signers(signers)]))


def pretrain_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', nargs='?', default='sign_encoder', help='default: sign_encoder')
    parser.add_argument('--work-dir', help='where results go (default: work_dirs/CONFIG)')
    parser.add_argument('--seed', type=int, help='the random seed (default: 0)')
    parser.add_argument('--amp', action='store_true', help='compute in bfloat16')
    add_device_option(parser)
    add_cfg_options(parser, 'pretraining.steps=1000')
    add_import_option(parser)


def run_pretrain(args: argparse.Namespace) -> None:
    """Pretrain the sign encoder on generated signs.

    mmslr comes with the result, so this is for trying changes. Running it again resumes.
    """
    from mmslr.apis import load_config, pretrain_encoder
    from mmslr.apis.configs import import_modules

    import_modules(args.imports)
    options = parse_cfg_options(args.cfg_options)
    flags = {'work_dir': args.work_dir, 'pretraining.seed': args.seed}
    options |= {key: value for key, value in flags.items() if value is not None}
    print(pretrain_encoder(load_config(args.config, options), args.amp, args.device))


def study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'configs',
        nargs='+',
        metavar='CONFIG',
        help='config files, shipped names, or folders of configs; the first is the baseline',
    )
    parser.add_argument('--work-dir', help='where results go (default: work_dirs/CONFIG)')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2], help='default: 0 1 2')
    parser.add_argument(
        '--split', default='test', metavar='NAME', help='the split to score (default: test)'
    )
    parser.add_argument(
        '--yaw-sweep',
        action='store_true',
        help='also score a generated corpus at every 15° of yaw, and plot that',
    )
    parser.add_argument('--jobs', type=int, default=1, help='runs to train at once (default: 1)')
    parser.add_argument(
        '--print-commands',
        action='store_true',
        help='train nothing, and print a command for each run that can start now',
    )
    add_config_options(parser)


def run_study(args: argparse.Namespace) -> None:
    """Train configs over seeds, and compare them in one table.

    Students share their teacher, and finished runs are reused.
    """
    from mmslr.apis.configs import import_modules
    from mmslr.apis.study import next_commands, plan_study, run_study

    import_modules(args.imports)
    study = plan_study(
        args.configs,
        args.work_dir or Path('work_dirs', Path(args.configs[0]).resolve().stem),
        args.seeds,
        args.split,
        {'manifest': args.data, 'encoding': args.encoding, 'fps': args.fps},
        parse_cfg_options(args.cfg_options),
        args.imports,
    )
    if not args.print_commands:
        print(run_study(study, args.jobs, args.yaw_sweep))
        tell(f'The table, the plots and results.json are in {study.folder}')
    elif commands := next_commands(study):
        print(*commands, sep='\n')
        tell('When these have finished, ask again for the runs that waited.')
    else:
        tell('Every run is trained. Leave out --print-commands for the table.')


def demo_arguments(parser: argparse.ArgumentParser) -> None:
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


def run_demo(args: argparse.Namespace) -> None:
    """Run the whole method on a generated corpus, in minutes on a CPU.

    It downloads nothing, but for the landmark networks that --synthesize needs. Running it again
    reuses whatever is finished.
    """
    tell('Loading PyTorch and MMAction2...')
    from mmslr.apis.demo import run_demo
    from mmslr.evaluation.study_table import markdown_table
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


def configs_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'words', nargs='*', metavar='WORD', help='only those with these in their name or line'
    )


def run_configs(args: argparse.Namespace) -> None:
    """List the shipped configs, with a line each.

    Any command takes a config by the name shown, or by the end of it where that is unique.
    """
    configs = {
        name: summary
        for name, summary in list_configs().items()
        if all(word.casefold() in f'{name} {summary}'.casefold() for word in args.words)
    }
    if not configs:
        raise InputError(f'No config mentions {" and ".join(args.words)}. Try fewer words.')
    folders = groupby(configs, key=lambda name: name.rpartition('/')[0])
    tables = (_table({name: configs[name] for name in names}) for _, names in folders)
    print('\n\n'.join(tables), flush=True)
    # The light install has no recipes.
    if not args.words and any(name.startswith('small/') for name in configs):
        tell(
            f'\n{len(configs)} configs. For a corpus of your own, start with those that '
            '`mmslr configs small/` lists.'
        )


def _table(configs: dict[str, str]) -> str:
    indent = max(map(len, configs)) + 2
    # Only a terminal's lines are wrapped, so that grep finds each config on one.
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    width = max(columns - indent, _NARROWEST_SUMMARY)
    return '\n'.join(
        name.ljust(indent) + f'\n{" " * indent}'.join(textwrap.wrap(summary, width))
        for name, summary in configs.items()
    )


def download_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'configs', nargs='+', metavar='CONFIG', help="a config file, or a shipped config's name"
    )
    add_cfg_options(parser)


def run_download(args: argparse.Namespace) -> None:
    """Fetch a config's files, so that it then runs with no network."""
    from mmslr.apis import download_models, load_config

    for config in args.configs:
        for path in download_models(load_config(config, parse_cfg_options(args.cfg_options))):
            print(path)
