"""The commands that export, convert and join models, or add a language model to one."""

import argparse
import json
from pathlib import Path

from mmslr.cli.options import (
    add_cfg_options,
    add_device_option,
    add_import_option,
    add_manifest_options,
    add_trust_option,
    parse_cfg_options,
    positive_number,
)
from mmslr.safety import InputError
from mmslr.safety.notices import tell

_FUSING_FLAGS = ('weights', 'modality_weights', 'fit', 'out', 'answer', 'order')


def export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help='an mmslr checkpoint')
    parser.add_argument('--out', metavar='FILE.onnx', help='default: beside the checkpoint')
    parser.add_argument(
        '--landmarks',
        action='store_true',
        help="for an app: enrolled signs that take MediaPipe's landmarks, with ONNX Runtime alone",
    )
    parser.add_argument('--int8', action='store_true', help='quantize the backbone; needs --data')
    parser.add_argument(
        '--data', metavar='MANIFEST', help='or a folder of signs, to calibrate int8 on'
    )
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run_export(args: argparse.Namespace) -> None:
    """Write a model as one ONNX file, which runs without torch."""
    from mmslr.apis import export_onnx
    from mmslr.apis.configs import import_modules
    from mmslr.structures import read_manifest

    import_modules(args.imports)
    checkpoint = Path(args.checkpoint)
    kind = '.landmarks' if args.landmarks else '.int8' if args.int8 else ''
    out = args.out or checkpoint.parent / f'{checkpoint.stem}{kind}.onnx'
    data = read_manifest(args.data, args.encoding, args.fps) if args.data else None
    export_onnx(checkpoint, out, args.int8, data, args.landmarks)
    print(out)


def convert_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help="the peer's .pt or .pth file")
    parser.add_argument(
        '--vocabulary',
        required=True,
        metavar='FILE',
        help="the peer's gloss_dict.npy, or MSKA's gloss2ids.pkl",
    )
    parser.add_argument('--out', required=True, metavar='FILE.pth', help='the mmslr checkpoint')
    parser.add_argument('--fps', type=positive_number, help='the rate that it was trained at')
    parser.add_argument('--protocol', metavar='NAME', help='how `mmslr test` scores it')


def run_convert(args: argparse.Namespace) -> None:
    """Import a checkpoint of VAC, SMKD, SEN, CorrNet, SignGraph or MSKA.

    No code in either file runs. The frame rate and protocol are known for the vocabularies of
    PHOENIX-2014, PHOENIX-2014T and CSL-Daily. Any other is taken to be at 25 frames/s.
    """
    from mmslr.apis import convert_checkpoint

    found = convert_checkpoint(args.checkpoint, args.vocabulary, args.out, args.fps, args.protocol)
    corpus = f', as in {found["corpus"]}' if found['corpus'] else ''
    rate = f'{found["fps"]:g} frames/s'
    tell(
        f'{found["model"]} with {found["glosses"]:,} glosses{corpus}; {rate}; '
        f'protocol {found["protocol"]}.'
    )
    if not (found['corpus'] or args.fps):
        tell(f'Videos are resampled to {rate}. If it was trained at another rate, pass --fps.')
    print(args.out)


# argparse shows the names of these two types in its error messages.
def weight(text: str) -> float:
    return float(text.replace(',', '.'))


def modality_weight(text: str) -> tuple[str, float]:
    name, number = text.split('=')
    return name, weight(number)


def ensemble_arguments(parser: argparse.ArgumentParser) -> None:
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


def run_ensemble(args: argparse.Namespace) -> None:
    """Join models into one checkpoint, or fuse their saved scores.

    --save takes the checkpoints of continuous models, or the config of any ensemble. Scores are
    matched by sample id. They are fused within each modality, and then across them.
    """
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
        tell(f'Wrote {args.answer}')
    weights = {'weights': dict(fusion.weights), 'modality_weights': dict(fusion.modality_weights)}
    if args.json:
        print(json.dumps({**results.metrics(), **weights}, indent=2, ensure_ascii=False))
        return
    print(results.table() if any(results.scores.references) else 'The clips have no labels.\n')
    for title, shares in weights.items():
        listed = ' '.join(f'{name}={share:.3f}' for name, share in shares.items())
        print(f'{title.replace("_", " ")}: {listed}')


def lm_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help='an mmslr checkpoint that reads sentences')
    parser.add_argument('--data', metavar='MANIFEST', help='the corpus')
    parser.add_argument(
        '--text', metavar='FILE', help='count this instead: one sentence a line, in --encoding'
    )
    parser.add_argument('--order', type=int, default=3, metavar='N', help='default: 3')
    parser.add_argument('--weight', type=float, help="the language model's (default: tuned)")
    parser.add_argument('--bonus', type=float, help='added for each gloss (default: tuned)')
    parser.add_argument('--split', default='dev', metavar='NAME', help='to tune on (default: dev)')
    parser.add_argument('--out', metavar='FILE.pth', help='default: NAME.lm.pth beside it')
    add_device_option(parser)
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run_lm(args: argparse.Namespace) -> None:
    """Add a gloss language model to a model of sentences.

    It counts the n-grams of the manifest's training split, or of a text, and tunes their weight on
    the dev split. Nothing is trained again.
    """
    from mmslr.apis.configs import import_modules
    from mmslr.apis.language_models import add_language_model
    from mmslr.engine.language_models import describe_fit

    import_modules(args.imports)
    checkpoint = Path(args.checkpoint)
    out = args.out or checkpoint.parent / f'{checkpoint.stem}.lm.pth'
    names = ('text', 'order', 'weight', 'bonus', 'split', 'encoding', 'fps', 'device')
    options = {name: getattr(args, name) for name in names}
    figures = add_language_model(checkpoint, out, args.data, **options)
    print(f'{describe_fit(figures)}\nWrote {out}')
