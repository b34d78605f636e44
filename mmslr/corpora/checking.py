"""``mmslr check``: every problem in a corpus's labels and files, and the size of each split.

The kinds of error:

- ``faulty-row``: a duplicate id, or a cell that cannot be read.
- ``missing``: a file does not exist.
- ``unreadable``: a file is damaged or cut off, ``--reader`` would misread it, or it crashes or
  hangs the decoder.
- ``span``, ``box``: it lies outside the recording or the picture.
- ``split-leak``: one source, or the same footage, is in two splits.
- ``twin-duration``, ``twin-glosses``: twins differ by more than a frame, or in their glosses.
- ``no-signer``: every keypoint of the clip is missing.
- ``one-sign``: a folder of signs has only one.

The kinds of warning:

- ``no-gloss``: a row of a labelled split has no gloss. In train it is an error.
- ``modality-length``: a row's video, depth and pose differ in length. By more than a frame, it is
  an error.
- ``too-long``: a training clip has more than ``--max-frames``. Past the limit of one clip, it is an
  error in any split.
- ``too-short``: the clip has too few frames for CTC to align its glosses, at ``--stride``.
- ``unseen-gloss``: training never shows the gloss.
- ``no-source``: a view has no frontal twin.
- ``missing-frames``: the numbers of a folder's frames skip.
- ``stray-files``: a folder has files that are named unlike its frames, and are left out.
- ``unclear-signs``: the subfolders of a folder of signs may be people.
- ``layout``: the keypoints' layout is not that of most rows.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any, Literal, NamedTuple

from mmslr.corpora.prepare import format_table, in_split_order
from mmslr.corpora.probing import MediaFile, Probe, probe_file
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_CLIP_FRAMES
from mmslr.safety.notices import some, tracked
from mmslr.safety.workers import run_guarded
from mmslr.structures import FRONT, Clip, Manifest, StepMap
from mmslr.structures.held_out import NOTHING_TO_SPARE, choose_dev, describe_dev, lacks_dev
from mmslr.structures.manifest import MEDIA_COLUMNS, scan_manifest
from mmslr.structures.sign_folders import doubt_about_folders


@dataclass(frozen=True)
class CheckOptions:
    """The flags of ``mmslr check``. The defaults are those of the continuous recipe."""

    isolated: bool = False
    reader: str = 'pyav'
    stride: int = 4
    max_frames: int = 230
    quick: bool = False
    workers: int = 1
    time_limit: float = 60

    def labels(self, clip: Clip) -> Sequence[str]:
        return [clip.gloss] if self.isolated and clip.gloss else clip.glosses


class Problem(NamedTuple):
    """An error stops training or spoils its result. Training goes on after a warning."""

    row: int
    id: str
    severity: Literal['error', 'warning']
    kind: str
    message: str


@dataclass(frozen=True)
class Findings:
    """The problems by row, each split's statistics, and the rate that a model would learn at.

    ``notes`` say what training would do about a split that is missing.
    """

    problems: list[Problem]
    statistics: dict[str, dict[str, Any]]
    fps: float | None
    notes: list[str] = field(default_factory=list)

    @property
    def errors(self) -> int:
        return sum(problem.severity == 'error' for problem in self.problems)

    def describe(self) -> str:
        lines = [
            f'{_place(row, name)}: {severity}: {message}'
            for row, name, severity, _, message in self.problems
        ]
        splits = list(self.statistics.values())
        rows = (
            [key.replace('_', ' '), *('-' if s[key] is None else s[key] for s in splits)]
            for key in (splits[0] if splits else ())
        )
        rate = f'{self.fps:g}' if self.fps else 'unknown'
        return '\n'.join([
            *lines,
            *[''] * bool(lines),
            format_table(['', *self.statistics], rows),
            '',
            *self.notes,
            f'Frames per second: {rate}. Errors: {self.errors}. '
            f'Warnings: {len(lines) - self.errors}.',
        ])  # fmt: skip


def check_manifest(
    path: str | Path, options: CheckOptions, encoding: str | None = None, fps: float | None = None
) -> Findings:
    manifest, faults = scan_manifest(path, encoding, fps)
    if not manifest.clips and not faults:
        raise InputError(f'{path}: the manifest has no rows. Add one for each clip.')
    options = replace(options, isolated=options.isolated or manifest.is_folder)
    footage, problems = _read_footage(manifest.clips, options)
    rate = _model_rate(footage)
    problems += (Problem(row, '', 'error', 'faulty-row', fault) for row, fault in faults)
    problems += _check_labels(manifest.clips, options)
    if fault := training_fault(manifest):
        problems.append(fault)
    if manifest.is_folder and (doubt := doubt_about_folders(manifest.path, manifest.clips)):
        problems.append(_warning(manifest.clips[0], 'unclear-signs', doubt))
    problems += _check_shapes(footage, rate, options)
    statistics = _split_statistics(manifest.clips, footage, rate, options)
    problems.sort(key=lambda problem: (problem.row, problem.severity))
    return Findings(problems, statistics, rate, _notes(manifest, options))


def training_fault(manifest: Manifest) -> Problem | None:
    """A problem of the whole corpus, reported at the first clip that shows it.

    ``mmslr check`` lists it, and a training with validation refuses the corpus.
    """
    training = [clip for clip in manifest.clips if clip.split == 'train']
    dev = [clip for clip in manifest.clips if clip.split == 'dev']
    if manifest.is_folder and len({clip.gloss for clip in training}) == 1:
        return _error(
            training[0],
            'one-sign',
            f'"{training[0].gloss}" is the only sign, so there is nothing to tell it from. Name '
            'the folder that has a subfolder for each sign, or a manifest.',
        )
    if training and dev and not any(clip.gloss for clip in dev):
        # A run that does not validate trains on it.
        return _warning(
            dev[0],
            'no-gloss',
            'no clip of the dev split has a gloss, so training cannot be scored. Label them, or '
            'give their split another name.',
        )
    return None


def _notes(manifest: Manifest, options: CheckOptions) -> list[str]:
    if not any(clip.split == 'train' for clip in manifest.clips):
        return ['With no train split, this corpus can be tested on, but not trained on.']
    if not lacks_dev(manifest):
        return []
    if dev := choose_dev(manifest.clips, options.isolated):
        return [f'With no dev split, training holds out {describe_dev(manifest.clips, dev)}.']
    return [f'Training is not scored: there is no dev split, and {NOTHING_TO_SPARE}.']


def _place(row: int, name: str) -> str:
    """How a report names a row. The clips of a folder have no row number."""
    return f'row {row} ({name})' if row and name else name or f'row {row}'


def _error(clip: Clip, kind: str, message: str) -> Problem:
    return Problem(clip.row or 0, clip.id, 'error', kind, message)


def _warning(clip: Clip, kind: str, message: str) -> Problem:
    return Problem(clip.row or 0, clip.id, 'warning', kind, message)


# The checks that open no file.


def _check_labels(clips: Sequence[Clip], options: CheckOptions) -> Iterator[Problem]:
    yield from _check_leaks_and_twins(clips)
    yield from _check_sources(clips)
    yield from _check_glosses(clips, options)


def _check_leaks_and_twins(clips: Sequence[Clip]) -> Iterator[Problem]:
    by_source: dict[str, Clip] = {}
    by_footage: dict[tuple, Clip] = {}
    for clip in clips:
        twin = by_source.setdefault(clip.source, clip)
        footage = clip.video or clip.depth or clip.pose, clip.start, clip.end, clip.box
        copy = by_footage.setdefault(footage, clip)
        for other, shared in ((twin, f'its source "{clip.source}"'), (copy, 'its footage')):
            if other.split != clip.split:
                yield _error(
                    clip,
                    'split-leak',
                    f'it is in {clip.split}, but {shared} is in {other.split} too (row '
                    f'{other.row}). Move them to one split.',
                )
                break
        if twin.gloss != clip.gloss and twin.id != clip.id:
            yield _error(
                clip,
                'twin-glosses',
                f'its glosses differ from those of its twin in row {twin.row}. Correct one, or '
                'its source.',
            )


def _check_sources(clips: Sequence[Clip]) -> Iterator[Problem]:
    anchors = {clip.source for clip in clips if clip.view == FRONT}
    frontal_splits = {clip.split for clip in clips if clip.view == FRONT}
    views = Counter(clip.source for clip in clips)
    for clip in clips:
        # A cross-view test split holds only side views, on purpose.
        is_cross_view = clip.split not in frontal_splits and views[clip.source] > 1
        if clip.source not in anchors and not is_cross_view:
            yield _warning(
                clip,
                'no-source',
                f'no {FRONT} clip has its source "{clip.source}", so this {clip.view} view has no '
                'twin to learn from. Add that row, or correct the source.',
            )


def _check_glosses(clips: Sequence[Clip], options: CheckOptions) -> Iterator[Problem]:
    known = {gloss for clip in clips if clip.split == 'train' for gloss in options.labels(clip)}
    labelled = {'train', *(clip.split for clip in clips if clip.gloss)}
    for clip in clips:
        if not clip.gloss and clip.split in labelled:
            report = _error if clip.split == 'train' else _warning
            yield report(
                clip, 'no-gloss', 'it has no gloss. Label it, or move it to another split.'
            )
        unseen = dict.fromkeys(f'"{gloss}"' for gloss in options.labels(clip) if gloss not in known)
        if known and unseen:
            message = f'training never shows {some(unseen)}.'
            if options.isolated and clip.split == 'dev':
                message += ' Training stops at it, unless the config has allow_unknown=True.'
            yield _warning(clip, 'unseen-gloss', message)


# Reading each row's files.


@dataclass(frozen=True)
class _ProbedClip:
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


def _read_footage(
    clips: Sequence[Clip], options: CheckOptions
) -> tuple[list[_ProbedClip], list[Problem]]:
    """Each file is read once, however many rows or links name it."""
    named = [dict(_files(clip)) for clip in clips]
    files = dict.fromkeys(file for columns in named for file in columns.values())
    present = [file for file in files if os.path.exists(file.path)]
    work = partial(probe_file, reader=options.reader, quick=options.quick)
    progress = run_guarded(work, present, options.workers, options.time_limit)
    outcomes = dict(tracked(progress, 'Reading', len(present)))

    footage, problems = [], []
    for clip, columns in zip(clips, named, strict=True):
        probes = {}
        for column, file in columns.items():
            outcome = outcomes.get(file)
            if problem := _file_problem(clip, getattr(clip, column), outcome):
                problems.append(problem)
            elif isinstance(outcome, Probe):
                probes[column] = outcome
        if probes:
            footage.append(_ProbedClip(clip, probes))
    return footage, problems


def _model_rate(footage: Sequence[_ProbedClip]) -> float | None:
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


def _file_problem(clip: Clip, path: Path, outcome: Probe | InputError | None) -> Problem | None:
    if outcome is None:
        return _error(
            clip, 'missing', f'{path} does not exist. Paths are relative to the manifest.'
        )
    if isinstance(outcome, InputError):
        message = str(outcome)
        return _error(clip, 'unreadable', message if os.sep in message else f'{path}: {message}')
    timeline = outcome.timeline
    try:
        timeline.select(clip.start, clip.end, timeline.fps)
    except InputError as fault:
        return _error(clip, 'span', f'{path}: {fault}')
    if clip.end and timeline.fps and clip.end > timeline.duration + 1 / timeline.fps:
        return _error(
            clip,
            'span',
            f'it ends at {clip.end:g} s, but {path} ends at {timeline.duration:g} s. Correct the '
            'end, or copy the file again.',
        )
    return None


# The checks of each clip's length and size.


def _check_shapes(
    footage: Sequence[_ProbedClip], fps: float | None, options: CheckOptions
) -> Iterator[Problem]:
    """``fps`` is the model's rate."""
    for item in footage:
        yield from _check_length(item, fps, options)
        yield from _check_modalities(item)
        yield from _check_box(item)
        yield from _check_folders(item)
        yield from _check_signer_found(item)
    yield from _check_twin_durations(footage)
    yield from _check_layouts(footage)


def _check_length(item: _ProbedClip, fps: float | None, options: CheckOptions) -> Iterator[Problem]:
    clip, frames = item.clip, item.frames(fps)
    if frames > MAX_CLIP_FRAMES:
        message = f'{frames} frames is past the limit of {MAX_CLIP_FRAMES:,}. Set start and end.'
        yield _error(clip, 'too-long', message)
    elif options.isolated:
        return
    elif frames < (needed := StepMap(options.stride).frames_needed(clip.glosses)):
        outcome = 'Training stretches it' if clip.split == 'train' else 'It cannot come out right'
        yield _warning(
            clip,
            'too-short',
            f'{frames} frames are too short for CTC: its {len(clip.glosses)} glosses need '
            f'{needed} at stride {options.stride}. {outcome}.',
        )
    elif frames > options.max_frames and clip.split == 'train':
        yield _warning(
            clip,
            'too-long',
            f'{frames} frames are more than the training clamp of {options.max_frames}. Training '
            'speeds it up.',
        )


def _check_modalities(item: _ProbedClip) -> Iterator[Problem]:
    first, *others = item.probes
    for column in others:
        frames, own = item.frames(item.fps), item.frames(item.fps, column)
        # At different rates, the lengths can differ by a frame of the slower through rounding.
        rate = item.probes[column].timeline.fps
        slack = max(1, item.fps / rate) if item.fps and rate and rate != item.fps else 0
        if abs(frames - own) > slack:
            yield (_error if abs(frames - own) > slack + 1 else _warning)(
                item.clip,
                'modality-length',
                f'its {first} has {frames} frames, and its {column} {own}. Cut them alike.',
            )


def _check_box(item: _ProbedClip) -> Iterator[Problem]:
    for column, probe in item.probes.items():
        if item.clip.box and not isinstance(probe.form, str):
            (x, y, width, height), (columns, rows) = item.clip.box, probe.form
            if x >= columns or y >= rows or x + width <= 0 or y + height <= 0:
                yield _error(
                    item.clip,
                    'box',
                    f'its box lies outside the {columns}×{rows} {column}. Give it as x y width '
                    'height, in pixels.',
                )


def _check_folders(item: _ProbedClip) -> Iterator[Problem]:
    for column, probe in item.probes.items():
        if probe.gap:
            message = f'its {column} skips from {" to ".join(probe.gap)}. Unpack or copy it again.'
            yield _warning(item.clip, 'missing-frames', message)
        if probe.strays:
            yield _warning(
                item.clip,
                'stray-files',
                f'its {column} leaves out {some(probe.strays)}, named unlike the frames. Rename '
                'any that is a frame, and remove the rest.',
            )


def _check_signer_found(item: _ProbedClip) -> Iterator[Problem]:
    clip, probe = item.clip, item.probes.get('pose')
    if probe is None or probe.shows_anyone is None:
        return
    if not probe.shows_anyone[probe.timeline.select(clip.start, clip.end)].any():
        message = 'nobody was found: every keypoint is missing. Find them again, or remove the row.'
        yield _error(clip, 'no-signer', message)


def _check_twin_durations(footage: Sequence[_ProbedClip]) -> Iterator[Problem]:
    anchors: dict[str, _ProbedClip] = {}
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
            yield _error(
                item.clip,
                'twin-duration',
                f'it lasts {own_length}, and its twin in row {twin.clip.row} lasts {other_length}. '
                'Set start and end so that they show the same moments.',
            )


def _check_layouts(footage: Sequence[_ProbedClip]) -> Iterator[Problem]:
    layouts = [(item.clip, item.probes['pose'].form) for item in footage if 'pose' in item.probes]
    for usual, _ in Counter(layout for _, layout in layouts).most_common(1):
        for clip, layout in layouts:
            if layout != usual:
                message = f'its keypoints are {layout}, and most are {usual}. Export them alike.'
                yield _warning(clip, 'layout', message)


def _split_statistics(
    clips: Sequence[Clip], footage: Sequence[_ProbedClip], fps: float | None, options: CheckOptions
) -> dict[str, dict[str, Any]]:
    """Glosses are counted once for each source, and frames at the model's rate ``fps``."""
    splits = in_split_order({clip.split for clip in clips})
    members: dict[str, list[Clip]] = {split: [] for split in splits}
    readable: dict[str, list[_ProbedClip]] = {split: [] for split in splits}
    for clip in clips:
        members[clip.split].append(clip)
    for item in footage:
        readable[item.clip.split].append(item)

    known = {gloss for clip in members.get('train', ()) for gloss in options.labels(clip)}
    statistics = {}
    for split, own in members.items():
        sources = {clip.source: clip for clip in own}.values()
        glosses = Counter(gloss for clip in sources for gloss in options.labels(clip))
        frames = [item.frames(fps) for item in readable[split]]
        seconds = sum(item.seconds or 0 for item in readable[split])
        statistics[split] = {
            'clips': len(own),
            'sources': len(sources),
            'views': len({clip.view for clip in own}),
            'signers': len({clip.signer for clip in own} - {''}),
            'glosses': glosses.total(),
            'vocabulary': len(glosses),
            'unseen_glosses': sum(n for gloss, n in glosses.items() if gloss not in known),
            'minutes': round(seconds / 60, 1) if seconds else None,
            'fewest_frames': min(frames, default=None),
            'median_frames': median_low(frames) if frames else None,
            'most_frames': max(frames, default=None),
        }
    return statistics
