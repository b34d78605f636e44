"""Learning from annotated recordings: examples, deleted suggestions, and the signs' boundaries."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from mmslr.annotation.boundaries import Boundaries, describe_edges
from mmslr.annotation.segments import frames_of, sign_at, track_of_annotations
from mmslr.annotation.tracks import STRETCH, Track, prepare_tracks
from mmslr.checkpoints import Checkpoint
from mmslr.corpora.elan_annotated import Annotated
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.gallery import (
    Example,
    distinct,
    examples_from,
    missing_from,
    stored_examples,
)
from mmslr.recognition.isolated import LONGEST_SIGN
from mmslr.safety import InputError
from mmslr.safety.notices import counted, some, tell, tracked
from mmslr.structures import Clip
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.sign_landmarks import RATE

META_KEY, _VERSION = 'corrections', 1
# In seconds. A longer gap between two annotations may hold a sign that nobody annotated.
_LONGEST_TRANSITION = 0.4


@dataclass(frozen=True, eq=False)
class Corrections:
    """What a file of enrolled signs has learned beside its examples. No keypoints are stored.

    Attributes:
        rejected: Spans that are not their ``gloss``, since a person deleted that suggestion.
    """

    rejected: Sequence[Example] = ()
    boundaries: Boundaries = field(default_factory=Boundaries.untaught)

    def __bool__(self) -> bool:
        return bool(self.rejected or self.boundaries.lengths.any())

    def __add__(self, other: 'Corrections') -> 'Corrections':
        rejected = distinct([*self.rejected, *other.rejected])
        return Corrections(rejected, self.boundaries + other.boundaries)

    def without(self, glosses: Collection[str], accepted: Sequence[Example]) -> 'Corrections':
        """Drop the rejections of some glosses, and of spans that a person has since accepted."""
        rejected = [one for one in self.rejected if one.gloss not in glosses]
        return Corrections(missing_from(accepted, rejected), self.boundaries)

    def stored(self) -> dict[str, Any]:
        """Its entry in a checkpoint's ``meta``."""
        rejected = stored_examples([one._replace(keypoints=None) for one in self.rejected])
        return {'version': _VERSION, 'rejected': rejected, 'boundaries': asdict(self.boundaries)}

    @classmethod
    def read(cls, checkpoint: Checkpoint | None) -> 'Corrections':
        if checkpoint is None or (stored := checkpoint.meta.get(META_KEY)) is None:
            return cls()
        try:
            if stored['version'] <= _VERSION:
                sums = {name: np.asarray(part) for name, part in stored['boundaries'].items()}
                return cls(examples_from(stored['rejected']), Boundaries(**sums))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f'{checkpoint.path}: the file is damaged. Copy it again.') from error
        raise InputError(f'{checkpoint.path}: a later version of mmslr wrote it. Upgrade mmslr.')


def learn_from(
    recordings: Sequence[Annotated], encoder: Encoder, earlier: Sequence[Example] = ()
) -> tuple[list[Example], Corrections]:
    """An example for each annotation that has a gloss, and what else the recordings teach.

    Boundaries are not learned again from signs that are among the ``earlier`` examples.
    """
    recordings = [one for one in recordings if one.rejected or _glossed(one.signs)]
    if not any(_glossed(one.signs) for one in recordings) and not (recordings and earlier):
        raise InputError(
            'No annotation has a gloss by a person yet. Gloss some in ELAN, or name another --tier.'
        )
    tracks, needed = [], []
    for recording, signs, rejected in tracked(recordings, 'Finding signers', len(recordings)):
        spans = [(sign.start, sign.end) for sign in (*_glossed(signs), *rejected)]
        tracks.append(track_of_annotations(recording, spans, encoder))
        needed += [(tracks[-1], *frames_of(*span)) for span in spans]
    prepare_tracks(needed)

    known = {(example.gloss, _content(example)) for example in earlier}
    examples, counterexamples, left_out = list[Example](), list[Example](), list[str]()
    boundaries = Boundaries.untaught()
    for track, (_, signs, rejected) in tracked(
        zip(tracks, recordings, strict=True), 'Learning', len(tracks)
    ):
        for passage in _passages(signs):
            found = {sign: _example(track, sign, encoder) for sign in passage}
            own = [example for example in found.values() if example]
            examples += own
            left_out += [_name(track, sign) for sign in passage if not found[sign]]
            if any((example.gloss, _content(example)) not in known for example in own):
                boundaries += _boundaries_of(track, passage, encoder)
        counterexamples += filter(None, (_example(track, sign, encoder) for sign in rejected))
    if left_out:
        message = (
            f'{counted(len(left_out), "annotation")} not enrolled, with no raised hand or longer '
            f'than {LONGEST_SIGN:g} s: {some(left_out)}.'
        )
        if not examples:
            raise InputError(f'{message} Check the --tier, and the linked video.')
        tell(message)
    if counterexamples:
        tell(f'Learned from {counted(len(counterexamples), "deleted suggestion")}.')
    return examples, Corrections(distinct(counterexamples), boundaries)


def still_standing(
    earlier: Sequence[Example], new: Sequence[Example], rejected: Sequence[Example]
) -> list[Example]:
    """The ``earlier`` examples, less those whose frames are mostly annotated anew, or rejected.

    Frames are compared by content, since two recordings may have the same name.
    """
    annotated = {frame for example in new for frame in _frames(example)}
    refused = {(example.gloss, frame) for example in rejected for frame in _frames(example)}
    standing = []
    for example in earlier:
        frames = _frames(example)
        taken = sum(frame in annotated or (example.gloss, frame) in refused for frame in frames)
        if 2 * taken <= len(frames):
            standing.append(example)
    if replaced := len(earlier) - len(standing):
        tell(f'These annotations replace {counted(replaced, "earlier example")}.')
    return standing


def _frames(example: Example) -> list[int]:
    """A hash of each frame in which something was found."""
    keypoints = () if example.keypoints is None else example.keypoints
    return [hash(frame.tobytes()) for frame in keypoints if frame.any()]


def _content(example: Example) -> bytes | None:
    return None if example.keypoints is None else example.keypoints.tobytes()


def _glossed(signs: Sequence[TimedGloss]) -> list[TimedGloss]:
    return [sign for sign in signs if sign.gloss]


def _passages(signs: Sequence[TimedGloss]) -> Iterator[list[TimedGloss]]:
    """Runs of glossed signs with only transitions between them. None is much over a stretch."""
    passage: list[TimedGloss] = []
    for sign in signs:
        if passage and (
            not sign.gloss
            or sign.start - max(one.end for one in passage) > _LONGEST_TRANSITION
            or sign.start - passage[0].start > STRETCH / RATE
        ):
            yield passage
            passage = []
        passage += _glossed([sign])
    if passage:
        yield passage


def _example(track: Track, sign: TimedGloss, encoder: Encoder) -> Example | None:
    if (landmarks := sign_at(track, sign.start, sign.end)) is None:
        return None
    clip = Clip(_name(track, sign), sign.gloss, signer=track.clip.signer)
    return encoder.encode([clip], [landmarks])[0]


def _name(track: Track, sign: TimedGloss) -> str:
    return f'{track.clip.id} at {sign.start:.2f} s'


def _boundaries_of(track: Track, passage: Sequence[TimedGloss], encoder: Encoder) -> Boundaries:
    signs = np.array([(sign.start, sign.end) for sign in passage])
    lengths = signs[:, 1] - signs[:, 0]
    if lengths.min() <= 0 or lengths.max() > LONGEST_SIGN:
        return Boundaries.untaught()
    first, stop = frames_of(signs.min(), signs.max())
    landmarks, own = track.with_context(first, stop)
    features = describe_edges(*encoder.read_frames(landmarks))[own]
    return Boundaries.taught_by(features, signs - first / RATE)
