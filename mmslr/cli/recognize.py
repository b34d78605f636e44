"""The command that recognizes videos."""

import argparse
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from mmslr.cli.options import (
    add_box_option,
    add_device_option,
    add_import_option,
    add_trust_option,
    positive_count,
    positive_number,
    seconds,
)
from mmslr.safety import InputError
from mmslr.safety.notices import tell

_MANIFEST_SUFFIXES = ('.csv', '.tsv', '.xlsx')


def _probability(text: str) -> float:
    value = float(text.replace(',', '.'))
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f'{text} is not a number from 0 to 1')
    return value


def recognize_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'checkpoint', help='an mmslr checkpoint, an exported .onnx file, or an ensemble config'
    )
    parser.add_argument(
        'videos',
        nargs='*',
        metavar='VIDEO',
        help='a video, a folder of frames, a keypoint file, or a manifest or folder of them',
    )
    add_device_option(parser)
    add_import_option(parser)
    add_trust_option(parser)

    reading = parser.add_argument_group('input')
    reading.add_argument(
        '--live',
        metavar='SOURCE',
        help="instead of videos: a camera's number, a file or stream that FFmpeg opens, or - for "
        'standard input. Each gloss is printed once it is settled, and Ctrl-C ends it.',
    )
    reading.add_argument(
        '--fps',
        type=positive_number,
        help="frame rate of frame folders and keypoints (default: the file's own, or else that of "
        "the model's training data)",
    )
    reading.add_argument(
        '--layout',
        help='what an array of keypoints holds, such as holistic543:xyz (default: the '
        "file's own, or else the model's)",
    )
    add_box_option(reading, "the signer's crop")
    reading.add_argument(
        '--no-reframe',
        action='store_true',
        help='give a picture model the video as it was filmed, and not framed as its corpus was',
    )
    reading.add_argument('--start', type=seconds, metavar='SECONDS', help='skip what is before')
    reading.add_argument('--end', type=seconds, metavar='SECONDS', help='skip what is after')
    reading.add_argument('--split', metavar='NAME', help="only this split of a manifest's rows")
    reading.add_argument('--encoding', help='text encoding of a manifest (default: UTF-8)')
    reading.add_argument(
        '--glosses',
        nargs='*',
        metavar='GLOSS',
        help='align these known glosses instead; with none named, those of each manifest row',
    )
    reading.add_argument(
        '--spot',
        action=argparse.BooleanOptionalAction,
        help="find every occurrence of an isolated model's signs, or read each video as one sign "
        '(default: spot in more than 8 seconds)',
    )
    reading.add_argument(
        '--cameras',
        action='store_true',
        help="the videos, or a manifest's rows of one source, are synchronized views of one "
        'utterance, and give one result',
    )

    writing = parser.add_argument_group('output')
    writing.add_argument('--json', action='store_true', help='print times and confidences, as JSON')
    writing.add_argument(
        '--min-confidence',
        type=_probability,
        default=0.0,
        metavar='P',
        help='leave out the glosses below this, from 0 to 1',
    )
    writing.add_argument(
        '--sensitivity',
        type=_probability,
        default=0.5,
        metavar='P',
        help='from 0 to 1: higher misses fewer enrolled signs, and gives more false alarms '
        '(default: 0.5)',
    )
    writing.add_argument(
        '--top-k',
        type=positive_count,
        default=5,
        metavar='K',
        help='how many glosses an isolated model gives (default: 5)',
    )
    writing.add_argument(
        '--n-best',
        type=positive_count,
        metavar='N',
        help="give a continuous model's N best sentences, with their scores",
    )
    writing.add_argument(
        '--out',
        action='append',
        default=[],
        metavar='FILE',
        help='.json, .csv, .srt, .vtt, .eaf, .mp4 (glosses drawn on the video) or .npz (features '
        "and logits); {name} stands for each video's name; may be repeated",
    )
    writing.add_argument('--into', metavar='FILE.eaf', help='add the tier to a copy of this file')
    writing.add_argument('--tier', default='mmslr', help="the new tier's name (default: mmslr)")
    writing.add_argument('--font', metavar='FILE', help='the font of the glosses on a video')


def run_recognize(args: argparse.Namespace) -> int:
    """Recognize the glosses of videos or a camera, with their times.

    With an isolated model, a short video is one sign, and its likeliest glosses are given. In a
    longer one, each sign is found. In an ELAN file, everyone who signs gets a tier of their own. A
    video that cannot be read is reported, the others are recognized, and the exit status is 2.
    """
    if args.live is not None:
        from mmslr.cli.live import recognize_live

        recognize_live(args)
        return 0
    if not args.videos:
        raise InputError('Name a video after the checkpoint, or a camera with --live 0.')
    return _recognize_files(args)


def _recognize_files(args: argparse.Namespace) -> int:
    from mmslr.recognition.isolated import NOT_FOR_SIGNS
    from mmslr.recognition.outputs import Outputs
    from mmslr.recognition.signers import read_each_signer, tell_of_others
    from mmslr.structures.manifest import files_of

    # The model loads as late as possible, so that a mistake in the input is reported at once.
    load_model = cache(partial(named_model, args))
    sources, every_row = _read_sources(args, load_model)
    if args.cameras:
        sources = _group_cameras(sources, args.videos)
    model = load_model()
    keep_features = any(out.lower().endswith('.npz') for out in args.out)
    if not model.reads_sentences and (args.glosses is not None or keep_features):
        raise InputError(NOT_FOR_SIGNS)
    if args.spot:
        model.check_spotting()
    if args.n_best or args.cameras:
        model.check_sentences()
    cells = {key: getattr(args, key) for key in ('fps', 'layout', 'start', 'end')}
    cells['box'] = args.box and tuple(args.box)
    options = {'min_confidence': args.min_confidence, 'top_k': args.top_k, 'spot': args.spot}
    options |= {'n_best': args.n_best or 0, 'cameras': args.cameras, **cells}
    options |= {'sensitivity': args.sensitivity, 'keep_features': keep_features, 'progress': True}
    clips = [model.describe(source[0] if args.cameras else source, **cells) for source in sources]
    inputs = [args.checkpoint, *args.videos, *files_of(every_row)]
    outputs = Outputs(args.out, clips, args.into, args.tier, args.font, inputs)
    reads_everyone = outputs.has_elan and args.glosses is None and not args.cameras
    failures = 0
    for source, clip in zip(sources, clips, strict=True):
        try:
            glosses = clip.glosses if args.glosses == [] else args.glosses
            recognize = partial(model, source, glosses, **options)
            # A row that names its signer or its glosses is about one person.
            is_for_everyone = reads_everyone and not (clip.signer or clip.gloss)
            if is_for_everyone:
                results = read_each_signer(clip, recognize, model.reads_sentences)
            else:
                results = [recognize()]
            for result in results:
                whose = [clip.id] * (len(sources) > 1) + [result.clip.signer] * (len(results) > 1)
                if not args.json:
                    for line in _lines(result, model.reads_sentences, args.sensitivity):
                        print(*whose, line, sep='\t', flush=True)
                _tell_about(result, clip, args, is_alone=len(results) == 1)
            announce(outputs.add(*results))
            if not (is_for_everyone or args.cameras):
                tell_of_others(clip)
        except InputError as error:
            failures += 1
            tell(f'mmslr: error: {f"{clip.where}: " if clip.row else ""}{error}', every_rank=True)
    if args.json and outputs.records:
        print(json.dumps(outputs.records, indent=2, ensure_ascii=False))
    announce(outputs.finish())
    if failures and len(sources) > 1:
        tell(f'mmslr: {failures} of {len(sources)} videos failed.')
    return 2 if failures else 0


def _tell_about(result: Any, clip: Any, args: argparse.Namespace, is_alone: bool) -> None:
    """Say what a result's lines do not show."""
    from mmslr.recognition.isolated import LONGEST_SIGN

    name = clip.id if is_alone else f'{clip.id}, {result.clip.signer}'
    if not is_alone:
        tell(f'{name}: in the box {" ".join(map(str, result.clip.box))}.')
    if not result.timed_glosses:
        tell(f'{name}: {result.reason or "no gloss was recognized"}.')
    is_long = (result.seconds or 0) > LONGEST_SIGN and not (clip.row and clip.gloss)
    if is_long and args.spot is None:
        tell(
            f'{name}: its {result.seconds:.0f} seconds were read as one sign. To find several, '
            'pass --spot.'
        )
    if not result.in_seconds and (args.json or args.out):
        tell(f'{name}: with no --fps, its times count frames.')


def named_model(args: argparse.Namespace) -> Any:
    """The model that the command line names, for files and for a live stream."""
    from mmslr.apis import load_recognizer
    from mmslr.apis.configs import import_modules

    import_modules(args.imports)
    model = load_recognizer(args.checkpoint, args.device)
    if args.no_reframe:
        model.forget_framing()
    return model


def _read_sources(
    args: argparse.Namespace, load_model: Callable[[], Any]
) -> tuple[list[Any], list[Any]]:
    """The inputs, with each manifest replaced by its chosen rows; and all the manifests' rows."""
    from mmslr.structures import read_manifest
    from mmslr.structures.sign_folders import is_corpus_folder

    is_manifest = [
        Path(video).suffix.lower() in _MANIFEST_SUFFIXES or is_corpus_folder(video)
        for video in args.videos
    ]
    if args.split and not any(is_manifest):
        raise InputError('--split chooses rows of a manifest, and none is named. Leave it out.')
    if args.glosses == [] and not all(is_manifest):
        raise InputError('--glosses needs the glosses after it, or a manifest that holds them.')
    sources: list[Any] = []
    every_row: list[Any] = []
    for video, has_rows in zip(args.videos, is_manifest, strict=True):
        if has_rows:
            manifest = read_manifest(video, args.encoding, args.fps)
            sources += _chosen_rows(manifest, args, load_model)
            every_row += manifest.clips
        else:
            sources.append(video)
    if not sources:
        raise InputError(f'{args.videos[0]}: the manifest has no rows. Add some.')
    return sources, every_row


def _chosen_rows(manifest: Any, args: argparse.Namespace, load_model: Callable[[], Any]) -> Any:
    from mmslr.structures.held_out import lacks_dev
    from mmslr.structures.manifest import split_name

    if not args.split:
        return manifest.clips
    if split_name(args.split) != 'dev' or not lacks_dev(manifest):
        return manifest.split(args.split)
    isolated = not load_model().reads_sentences
    from mmslr.apis.calibrating import held_out_clips

    return held_out_clips(manifest, args.checkpoint, isolated)


def _group_cameras(sources: list[Any], names: list[str]) -> list[list[Any]]:
    """The cameras of each utterance."""
    from mmslr.structures.clips import group_cameras

    are_videos = sources == names
    if are_videos and len(names) > 1:
        return [sources]
    if are_videos or len(names) > 1:
        raise InputError('--cameras takes a video from each camera, or else one manifest.')
    return [[sources[index] for index in group] for group in group_cameras(sources)]


def _lines(result: Any, is_sentence: bool, sensitivity: float) -> list[str]:
    if result.n_best is not None:
        return [f'{" ".join(glosses)}\t{score:.2f}' for glosses, score in result.n_best]
    if is_sentence:
        return [' '.join(result.pred_glosses)]
    if result.candidates is None:
        return [timed_line(gloss) for gloss in result.timed_glosses]
    abstains = (result.none_of_these or 0) > sensitivity
    lines = [f'(none of these)\t{result.none_of_these:.2f}'] if abstains else []
    ranked = result.candidates if abstains else result.timed_glosses
    return lines + [f'{gloss.gloss}\t{gloss.confidence:.2f}' for gloss in ranked]


def timed_line(gloss: Any) -> str:
    return f'{gloss.gloss}\t{gloss.confidence:.2f}\t{gloss.start:.2f}\t{gloss.end:.2f}'


def announce(paths: list[Path]) -> None:
    for path in paths:
        tell(f'Wrote {path}')
