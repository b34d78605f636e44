"""The checks of each clip's length and size."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mmslr.corpora.checking.footage import Footage
from mmslr.corpora.checking.problems import CheckOptions, Problem, error, warning
from mmslr.safety.limits import MAX_CLIP_FRAMES
from mmslr.safety.notices import some
from mmslr.structures import FRONT, StepMap


def check_shapes(
    footage: Sequence[Footage], fps: float | None, options: CheckOptions
) -> Iterator[Problem]:
    """``fps`` is the model's rate."""
    for item in footage:
        yield from _length(item, fps, options)
        yield from _modalities(item)
        yield from _box(item)
        yield from _folders(item)
        yield from _nobody(item)
    yield from _twins(footage)
    yield from _layouts(footage)


def _length(item: Footage, fps: float | None, options: CheckOptions) -> Iterator[Problem]:
    clip, frames = item.clip, item.frames(fps)
    if frames > MAX_CLIP_FRAMES:
        message = f'{frames} frames is past the limit of {MAX_CLIP_FRAMES:,}. Set start and end.'
        yield error(clip, 'too-long', message)
    elif options.isolated:
        return
    elif frames < (needed := StepMap(options.stride).frames_needed(clip.glosses)):
        outcome = 'Training stretches it' if clip.split == 'train' else 'It cannot come out right'
        yield warning(
            clip,
            'too-short',
            f'{frames} frames are too short for CTC: its {len(clip.glosses)} glosses need '
            f'{needed} at stride {options.stride}. {outcome}.',
        )
    elif frames > options.max_frames and clip.split == 'train':
        yield warning(
            clip,
            'too-long',
            f'{frames} frames are more than the training clamp of {options.max_frames}. Training '
            'speeds it up.',
        )


def _modalities(item: Footage) -> Iterator[Problem]:
    first, *others = item.probes
    for column in others:
        frames, own = item.frames(item.fps), item.frames(item.fps, column)
        # At different rates, the lengths can differ by a frame of the slower through rounding.
        rate = item.probes[column].timeline.fps
        slack = max(1, item.fps / rate) if item.fps and rate and rate != item.fps else 0
        if abs(frames - own) > slack:
            yield (error if abs(frames - own) > slack + 1 else warning)(
                item.clip,
                'modality-length',
                f'its {first} has {frames} frames, and its {column} {own}. Cut them alike.',
            )


def _box(item: Footage) -> Iterator[Problem]:
    for column, probe in item.probes.items():
        if item.clip.box and not isinstance(probe.form, str):
            (x, y, width, height), (columns, rows) = item.clip.box, probe.form
            if x >= columns or y >= rows or x + width <= 0 or y + height <= 0:
                yield error(
                    item.clip,
                    'box',
                    f'its box lies outside the {columns}×{rows} {column}. Give it as x y width '
                    'height, in pixels.',
                )


def _folders(item: Footage) -> Iterator[Problem]:
    for column, probe in item.probes.items():
        if probe.gap:
            message = f'its {column} skips from {" to ".join(probe.gap)}. Unpack or copy it again.'
            yield warning(item.clip, 'missing-frames', message)
        if probe.strays:
            yield warning(
                item.clip,
                'stray-files',
                f'its {column} leaves out {some(probe.strays)}, named unlike the frames. Rename '
                'any that is a frame, and remove the rest.',
            )


def _nobody(item: Footage) -> Iterator[Problem]:
    clip, probe = item.clip, item.probes.get('pose')
    if probe is None or probe.shows_anyone is None:
        return
    if not probe.shows_anyone[probe.timeline.select(clip.start, clip.end)].any():
        message = 'nobody was found: every keypoint is missing. Find them again, or remove the row.'
        yield error(clip, 'no-signer', message)


def _twins(footage: Sequence[Footage]) -> Iterator[Problem]:
    anchors: dict[str, Footage] = {}
    for item in sorted(footage, key=lambda item: item.clip.view != FRONT):
        twin = anchors.setdefault(item.clip.source, item)
        if twin.clip.id == item.clip.id:
            continue
        rate = min(item.fps, twin.fps) if item.fps and twin.fps else None
        own, other = item.frames(rate), twin.frames(rate)
        if abs(own - other) > 1:
            own_length, other_length = (
                f'{frames / rate:.2f} s' if rate else f'{frames} frames' for frames in (own, other)
            )
            yield error(
                item.clip,
                'twin-duration',
                f'it lasts {own_length}, and its twin in row {twin.clip.row} lasts {other_length}. '
                'Set start and end so that they show the same moments.',
            )


def _layouts(footage: Sequence[Footage]) -> Iterator[Problem]:
    layouts = [(item.clip, item.probes['pose'].form) for item in footage if 'pose' in item.probes]
    for usual, _ in Counter(layout for _, layout in layouts).most_common(1):
        for clip, layout in layouts:
            if layout != usual:
                message = f'its keypoints are {layout}, and most are {usual}. Export them alike.'
                yield warning(clip, 'layout', message)
