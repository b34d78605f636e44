"""The checks that open no file."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mmslr.corpora.checking.problems import CheckOptions, Problem, error, warning
from mmslr.safety.notices import some
from mmslr.structures import FRONT, Clip


def check_labels(clips: Sequence[Clip], options: CheckOptions) -> Iterator[Problem]:
    yield from _leaks_and_twins(clips)
    yield from _views_without_source(clips)
    yield from _glosses(clips, options)


def _leaks_and_twins(clips: Sequence[Clip]) -> Iterator[Problem]:
    by_source: dict[str, Clip] = {}
    by_footage: dict[tuple, Clip] = {}
    for clip in clips:
        twin = by_source.setdefault(clip.source, clip)
        footage = clip.video or clip.depth or clip.pose, clip.start, clip.end, clip.box
        copy = by_footage.setdefault(footage, clip)
        for other, shared in ((twin, f'its source "{clip.source}"'), (copy, 'its footage')):
            if other.split != clip.split:
                yield error(
                    clip,
                    'split-leak',
                    f'it is in {clip.split}, but {shared} is in {other.split} too (row '
                    f'{other.row}). Move them to one split.',
                )
                break
        if twin.gloss != clip.gloss and twin.id != clip.id:
            yield error(
                clip,
                'twin-glosses',
                f'its glosses differ from those of its twin in row {twin.row}. Correct one, or '
                'its source.',
            )


def _views_without_source(clips: Sequence[Clip]) -> Iterator[Problem]:
    anchors = {clip.source for clip in clips if clip.view == FRONT}
    frontal_splits = {clip.split for clip in clips if clip.view == FRONT}
    views = Counter(clip.source for clip in clips)
    for clip in clips:
        # A cross-view test split holds only side views, on purpose.
        is_cross_view = clip.split not in frontal_splits and views[clip.source] > 1
        if clip.source not in anchors and not is_cross_view:
            yield warning(
                clip,
                'no-source',
                f'no {FRONT} clip has its source "{clip.source}", so this {clip.view} view has no '
                'twin to learn from. Add that row, or correct the source.',
            )


def _glosses(clips: Sequence[Clip], options: CheckOptions) -> Iterator[Problem]:
    known = {gloss for clip in clips if clip.split == 'train' for gloss in options.labels(clip)}
    labelled = {'train', *(clip.split for clip in clips if clip.gloss)}
    for clip in clips:
        if not clip.gloss and clip.split in labelled:
            report = error if clip.split == 'train' else warning
            yield report(
                clip, 'no-gloss', 'it has no gloss. Label it, or move it to another split.'
            )
        unseen = dict.fromkeys(f'"{gloss}"' for gloss in options.labels(clip) if gloss not in known)
        if known and unseen:
            message = f'training never shows {some(unseen)}.'
            if options.isolated and clip.split == 'dev':
                message += ' Training stops at it, unless the config has allow_unknown=True.'
            yield warning(clip, 'unseen-gloss', message)
