"""What each row's files really hold."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmslr.corpora.checking.problems import CheckOptions, Problem, error
from mmslr.corpora.probing import MediaFile, Probe, probe
from mmslr.safety import InputError
from mmslr.safety.guarded_pool import run_guarded
from mmslr.safety.progress import tracked
from mmslr.structures import Clip
from mmslr.structures.cells import MEDIA_COLUMNS


@dataclass(frozen=True)
class Footage:
    """A row's readable files by column. The first of them sets the clip's length."""

    clip: Clip
    probes: Mapping[str, Probe]

    @property
    def fps(self) -> float | None:
        return next(iter(self.probes.values())).timeline.fps

    @property
    def seconds(self) -> float | None:
        return self.fps and self.frames(self.fps) / self.fps

    def frames(self, fps: float | None, column: str | None = None) -> int:
        timeline = self.probes[column or next(iter(self.probes))].timeline
        return timeline.count(self.clip.start, self.clip.end, fps)


def read_footage(
    clips: Sequence[Clip], options: CheckOptions
) -> tuple[list[Footage], list[Problem]]:
    """Each file is read once, however many rows or links name it."""
    named = [dict(_files(clip)) for clip in clips]
    files = dict.fromkeys(file for columns in named for file in columns.values())
    present = [file for file in files if os.path.exists(file.path)]
    work = partial(probe, reader=options.reader, quick=options.quick)
    progress = run_guarded(work, present, options.workers, options.time_limit)
    outcomes = dict(tracked(progress, 'Reading', len(present)))

    footage, problems = [], []
    for clip, columns in zip(clips, named, strict=True):
        probes = {}
        for column, file in columns.items():
            outcome = outcomes.get(file)
            if problem := _problem(clip, getattr(clip, column), outcome):
                problems.append(problem)
            elif isinstance(outcome, Probe):
                probes[column] = outcome
        if probes:
            footage.append(Footage(clip, probes))
    return footage, problems


def model_rate(footage: Sequence[Footage]) -> float | None:
    """The usual rate of the training split, to which a model resamples every clip."""
    training = [item for item in footage if item.clip.split == 'train'] or footage
    rates = Counter(round(item.fps, 6) for item in training if item.fps)
    return max(rates, key=rates.__getitem__, default=None)


def _files(clip: Clip) -> Iterator[tuple[str, MediaFile]]:
    for column in MEDIA_COLUMNS:
        if path := getattr(clip, column):
            # A link to a file keeps its name, since the suffix can tell the format.
            target = Path(os.path.realpath(path)) if os.path.isdir(path) else path
            yield column, MediaFile(target, clip.fps, clip.layout if column == 'pose' else None)


def _problem(clip: Clip, path: Path, outcome: Probe | InputError | None) -> Problem | None:
    if outcome is None:
        return error(clip, 'missing', f'{path} does not exist. Paths are relative to the manifest.')
    if isinstance(outcome, InputError):
        message = str(outcome)
        return error(clip, 'unreadable', message if os.sep in message else f'{path}: {message}')
    timeline = outcome.timeline
    try:
        timeline.select(clip.start, clip.end, timeline.fps)
    except InputError as fault:
        return error(clip, 'span', f'{path}: {fault}')
    if clip.end and timeline.fps and clip.end > timeline.duration + 1 / timeline.fps:
        return error(
            clip,
            'span',
            f'it ends at {clip.end:g} s, but {path} ends at {timeline.duration:g} s. Correct the '
            'end, or copy the file again.',
        )
    return None
