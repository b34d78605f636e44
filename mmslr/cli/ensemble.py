"""Save an ensemble as one checkpoint, or fuse the saved scores of isolated models.

--save takes the checkpoints of continuous models, or the config of any ensemble. Scores are matched
by sample id. They are fused within each modality, and then across them.
"""

import argparse
import json
import sys
from pathlib import Path

from mmslr.cli._options import add_import_option, add_trust_option
from mmslr.cli._runs import add_cfg_options, parse_cfg_options
from mmslr.safety import InputError

_FUSING_FLAGS = ('weights', 'modality_weights', 'fit', 'out', 'answer', 'order')


def weight(text: str) -> float:
    return float(text.replace(',', '.'))


def modality_weight(text: str) -> tuple[str, float]:
    name, number = text.split('=')
    return name, weight(number)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'files',
        nargs='+',
        metavar='FILE',
        help="each member's scores.npz; with --save, their checkpoints, or an ensemble's config",
    )
    weights = parser.add_argument_group('weights')
    weights.add_argument(
        '--weights',
        nargs='+',
        type=weight,
        metavar='W',
        help='one for each file, within its modality (default: equal)',
    )
    weights.add_argument(
        '--modality-weights',
        nargs='+',
        type=modality_weight,
        metavar='NAME=W',
        help='default: rgb=0.65 depth=0.35 for those two, and otherwise equal',
    )
    weights.add_argument(
        '--fit',
        nargs='+',
        metavar='DEV_SCORES',
        help="fit all weights on the members' dev scores, given in the same order",
    )

    output = parser.add_argument_group('output')
    output.add_argument('--json', action='store_true', help='print the metrics and weights as JSON')
    output.add_argument(
        '--out', type=Path, metavar='DIR', help='write the fused scores, predictions and metrics'
    )
    output.add_argument(
        '--answer', type=Path, metavar='FILE.zip', help="the challenge's submission"
    )
    output.add_argument('--order', type=Path, metavar='FILE', help="the answer's ids, one a line")
    output.add_argument('--encoding', help='text encoding of that list (default: UTF-8)')

    saving = parser.add_argument_group('one checkpoint')
    saving.add_argument('--save', type=Path, metavar='FILE.pth', help='where to write it')
    add_cfg_options(saving, 'model.members.rgb_small.checkpoint=FILE')
    add_import_option(parser)
    add_trust_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.save:
        _save(args)
    elif args.cfg_options or args.files[0].endswith('.py'):
        raise InputError('A config is run by `mmslr test`. To make it one checkpoint, add --save.')
    elif args.files[0].endswith('.pth'):
        raise InputError('To join checkpoints, add --save FILE.pth.')
    else:
        _fuse(args)


def _save(args: argparse.Namespace) -> None:
    from mmslr.apis import load_config, save_ensemble
    from mmslr.apis.configs import import_modules

    are_members = all(file.endswith('.pth') for file in args.files)
    is_config = len(args.files) == 1 and not args.files[0].endswith(('.npz', '.pth'))
    unused = {'json', 'cfg_options', *_FUSING_FLAGS} - {'weights' if are_members else 'cfg_options'}
    if not (are_members or is_config) or any(getattr(args, flag) for flag in unused):
        raise InputError(
            '--save takes one ensemble config, which has the members and the weights, or the '
            'checkpoints of continuous models, with --weights.'
        )
    if args.save.suffix != '.pth':
        raise InputError(f'--save {args.save}: the name must end in .pth.')
    import_modules(args.imports)
    if are_members:
        save_ensemble(args.files, args.save, args.weights)
    else:
        save_ensemble(load_config(args.files[0], parse_cfg_options(args.cfg_options)), args.save)
    print(args.save)


def _fuse(args: argparse.Namespace) -> None:
    from mmslr.apis import fuse_score_files

    options = {flag: getattr(args, flag) for flag in _FUSING_FLAGS}
    options['modality_weights'] = dict(args.modality_weights or ())
    results, fusion = fuse_score_files(args.files, encoding=args.encoding, **options)
    if args.answer:
        print(f'Wrote {args.answer}', file=sys.stderr)
    weights = {'weights': dict(fusion.weights), 'modality_weights': dict(fusion.modality_weights)}
    if args.json:
        print(json.dumps({**results.metrics(), **weights}, indent=2, ensure_ascii=False))
        return
    print(results.table() if any(results.scores.references) else 'The clips have no labels.\n')
    for title, shares in weights.items():
        listed = ' '.join(f'{name}={share:.3f}' for name, share in shares.items())
        print(f'{title.replace("_", " ")}: {listed}')
