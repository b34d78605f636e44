"""The commands that score results, or look into a model, a run or the machine."""

import argparse
import faulthandler
import json
import sys
from pathlib import Path

from mmslr.cli.options import add_inspection_options, positive_count, read_config, seed_number
from mmslr.safety import InputError
from mmslr.safety.notices import tell


def score_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('reference', type=Path, metavar='REFERENCE')
    parser.add_argument('hypothesis', type=Path, metavar='HYPOTHESIS')
    parser.add_argument(
        '--protocol',
        metavar='NAME',
        help="plain, phoenix2014, phoenix2014t or vac (default: plain, or a test run's own)",
    )
    parser.add_argument(
        '--against',
        type=Path,
        metavar='FILE',
        help="another system's hypotheses, for a paired test",
    )
    parser.add_argument(
        '--split', metavar='NAME', help="the manifest's split (default: that of the hypotheses)"
    )
    parser.add_argument(
        '--ids',
        action=argparse.BooleanOptionalAction,
        help='whether each line of plain text starts with an id (default: as the text shows)',
    )
    parser.add_argument('--encoding', help='text encoding of the files (default: UTF-8)')
    parser.add_argument(
        '--tier',
        nargs='+',
        action='extend',
        default=[],
        metavar=('NAME', 'NAME_IN_HYPOTHESIS'),
        help='the gloss tiers of two ELAN files; a name may hold * and ?',
    )
    parser.add_argument('--json', action='store_true', help='print the result as JSON')


def run_score(args: argparse.Namespace) -> None:
    """Compute the word error rate of a file of hypotheses.

    Each file may be STM, CTM, trn, a manifest or folder of signs, a test run's predictions.json, or
    text with a sentence on each line, with or without an id before it. Two ELAN files, or two
    folders of them, are compared by --tier, and also get the agreement of their boundaries.
    """
    paths = args.reference, args.hypothesis
    if args.tier or any(map(_is_elan, paths)) or all(any(p.glob('*.eaf')) for p in paths):
        _score_elan(args)
    else:
        _score_sentences(args)


def _is_elan(path: Path) -> bool:
    return path.suffix.lower() == '.eaf'


def _score_elan(args: argparse.Namespace) -> None:
    from mmslr.evaluation.elan_scores import describe_elan_result, score_elan

    for path in (args.reference, args.hypothesis):
        if path.is_file() and not _is_elan(path):
            raise InputError(
                f'{path}: not an .eaf file. Name two ELAN files with --tier, or two other files '
                'without it.'
            )
    for option in ('protocol', 'against', 'split', 'ids', 'encoding'):
        if vars(args)[option] is not None:
            raise InputError(f'--{option} does not apply to ELAN files. Leave it out.')
    if len(args.tier) > 2:
        raise InputError(
            '--tier takes one name, or one for each file. For both hands, write a pattern such as '
            "'?H-IDgloss'."
        )
    result = score_elan(args.reference, args.hypothesis, args.tier)
    as_json = json.dumps(result, indent=2, ensure_ascii=False)
    print(as_json if args.json else describe_elan_result(result))


def _score_sentences(args: argparse.Namespace) -> None:
    from mmslr.evaluation import pairing

    protocol = pairing.choose_protocol(args.protocol, args.hypothesis)
    paths = [args.hypothesis, *([args.against] if args.against else [])]
    systems = pairing.pair_files(args.reference, paths, args.split, args.encoding, args.ids)
    for path, system in zip(paths, systems, strict=True):
        if system.missing:
            tell(f'{path}: {pairing.describe_missing(system)}')
    result = pairing.score_systems(systems, protocol)
    if args.json:
        print(json.dumps(result, indent=2, ensure_ascii=False))
    else:
        print(pairing.describe_result(result))


def report_arguments(parser: argparse.ArgumentParser) -> None:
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


def run_report(args: argparse.Namespace) -> None:
    """Write one HTML page of a training's curves and a test's errors."""
    from mmslr.apis.reporting import write_report

    options = {'table': args.table, 'plot': args.plot, 'protocol': args.protocol}
    page = write_report(args.predictions, args.out, **options)
    print(*filter(None, [page, args.table, args.plot]), sep='\n')


def browse_arguments(parser: argparse.ArgumentParser) -> None:
    add_inspection_options(parser)
    parser.add_argument(
        '--out', type=Path, default='browse.png', metavar='FILE.png', help='default: browse.png'
    )
    parser.add_argument(
        '--split', metavar='NAME', help='default: the training split. Others are not augmented.'
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        '--clips', type=positive_count, default=6, metavar='N', help='at random (default: 6)'
    )
    choice.add_argument('--ids', nargs='+', default=[], metavar='ID', help='show these clips')
    parser.add_argument(
        '--frames', type=positive_count, default=10, metavar='N', help='per clip (default: 10)'
    )
    parser.add_argument(
        '--seed', type=seed_number, default=0, help='for other clips and other augmentation'
    )


def run_browse(args: argparse.Namespace) -> None:
    """Draw what a model is fed, after augmentation."""
    from mmslr.apis.browsing import browse_inputs
    from mmslr.apis.excerpts import checkpoint_of

    choices = {name: vars(args)[name] for name in ('split', 'clips', 'ids', 'frames', 'seed')}
    browse_inputs(read_config(args), args.out, checkpoint=checkpoint_of(args.config), **choices)
    print(args.out)


def profile_arguments(parser: argparse.ArgumentParser) -> None:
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


def run_profile(args: argparse.Namespace) -> None:
    """Measure a model's parameters, FLOPs and peak memory.

    It needs no corpus and downloads no weights.
    """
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


def doctor_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--processes',
        type=positive_count,
        metavar='N',
        help='how many train together (default: one for each GPU)',
    )


def run_doctor(args: argparse.Namespace) -> int:
    """Check the installation, and train a step in each precision.

    With several GPUs, they also train together. It downloads nothing, and leaves no file. The exit
    status is 1 if a check fails.
    """
    from mmslr.apis.doctor import check_installation

    # If compiled code kills the process, this says where.
    faulthandler.enable(sys.__stderr__ or 2)
    failures = 0
    for finding in check_installation(args.processes):
        failures += finding.status == 'failed'
        print(f'{finding.status:<8}{finding.subject:<23}{finding.detail}', flush=True)
        if finding.trace:
            tell(finding.trace.removesuffix('\n'), every_rank=True)
    print(f'\n{failures} failed.' if failures else '\nEverything works.')
    return 1 if failures else 0
