"""Search by example: the stretches of some tracks that are most like one sign or short phrase.

The query's frame vectors are warped in time onto the tracks', so the pace of signing may differ.
"""

import math
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from mmslr.annotation.frame_vectors import FrameVectors
from mmslr.annotation.segments import frames_of
from mmslr.annotation.tracks import STRETCH, Track, prepare_tracks
from mmslr.annotation.warping import LONGEST_STEP, align, best_spans
from mmslr.recognition.isolated import LONGEST_SIGN
from mmslr.recognition.rest import shows_signing
from mmslr.recognition.signers import box_options, signers_in
from mmslr.safety import InputError
from mmslr.safety.notices import tracked
from mmslr.structures import Clip
from mmslr.structures.framing import Box
from mmslr.structures.sign_landmarks import RATE

# What a frame's cosine loses where the hit is faster or slower than the query.
_WARP_PENALTY = 0.1


class Hit(NamedTuple):
    """A stretch that is like the query.

    Attributes:
        video: The recording, as it was named.
        start, end: Seconds in that recording.
        score: About the mean cosine of its frames with the query's. It is 1 at most.
        box: Where its signer is, in a video that shows several people.
    """

    video: str
    start: float
    end: float
    score: float
    box: Box | None = None


class Query(NamedTuple):
    """The frames of a ``track`` from ``first`` up to ``stop``, and N×D vectors of their signing."""

    track: Track
    first: int
    stop: int
    vectors: np.ndarray


def read_query(clip: Clip, reader: FrameVectors) -> Query:
    """The signing in a clip's span. Of several people, it is that of the one who signs there."""
    first, stop = _query_frames(clip, Track(clip, reader.encoder))
    tracks = [Track(person, reader.encoder) for person in signers_in(clip)]
    prepare_tracks((track, first, stop) for track in tracks)
    queries = []
    for track in tracks:
        signing, vectors = reader.read(track, first, stop)
        if shows_signing(signing) and vectors[signing].any():
            onset, last = (first + np.flatnonzero(signing)[[0, -1]]).tolist()
            queries.append(Query(track, onset, last + 1, vectors[signing].astype(np.float32)))
    if not queries:
        raise InputError(
            f'{clip.id}: no raised hand was seen to sign in the query. Name a clip that shows the '
            'sign, or its span with --start and --end.'
        )
    if len(queries) > 1:
        options = box_options(query.track.clip.box for query in queries)
        raise InputError(f'{clip.id}: several people sign in the query. Choose with {options}.')
    [query] = queries
    if (seconds := (query.stop - query.first) / RATE) > LONGEST_SIGN:
        raise _too_long(clip, seconds)
    return query


def find_hits(
    query: Query,
    tracks: Sequence[Track],
    reader: FrameVectors,
    top_k: int,
    on_error: Callable[[str, InputError], None],
) -> list[Hit]:
    """The best stretches, of which no two of one track overlap, and none overlaps the query.

    Args:
        on_error: It is given the name and the error of a damaged track, which is searched up to
            the stretch with the damage.
    """
    _prepare(tracks, reader)
    # A frame counts by its vector's length, so the hands' rise and fall count for little.
    lengths = np.linalg.norm(query.vectors, axis=1)
    pieces = _similarities(query.vectors / lengths.sum(), tracks, reader, on_error)
    count = sum(math.ceil(track.frames / STRETCH) + 1 for track in tracks)
    penalties = _WARP_PENALTY * lengths / lengths.sum()
    alignments = align(tracked(pieces, 'Searching', count), penalties)

    offsets = list(accumulate((track.frames + LONGEST_STEP for track in tracks), initial=0))
    own_track = _same_signer(query.track, tracks)
    own_span = [
        (offset + query.first, offset + query.stop)
        for track, offset in zip(tracks, offsets, strict=False)
        if track is own_track
    ]
    hits = []
    for first, stop, score in islice(best_spans(alignments, own_span), top_k):
        number = bisect_right(offsets, first) - 1
        hits.append(hit_in(tracks[number], first - offsets[number], stop - offsets[number], score))
    return hits


def hit_in(track: Track, first: int, stop: int, score: float) -> Hit:
    """Some frames of a track, rounded as results are written."""
    start, end = first / RATE, min(stop / RATE, track.duration)
    return Hit(track.clip.id, round(start, 3), round(end, 3), round(score, 4), track.clip.box)


def _query_frames(clip: Clip, track: Track) -> tuple[int, int]:
    start = clip.start or 0.0
    end = track.duration if clip.end is None else min(clip.end, track.duration)
    if not 0 <= start < end:
        raise InputError(
            f'{clip.id}: the query would run from {start:g} to {end:g} s, of {track.duration:g} s. '
            'Correct --start and --end.'
        )
    # Much of it may be rest, which is known only once its landmarks are found.
    if end - start > STRETCH / RATE:
        raise _too_long(clip, end - start)
    first, stop = frames_of(start, end)
    return min(first, track.frames - 1), min(stop, track.frames)


def _too_long(clip: Clip, seconds: float) -> InputError:
    return InputError(
        f'{clip.id}: the query lasts {seconds:.1f} s, and a sign or a short phrase takes '
        f'{LONGEST_SIGN:g} s at most. Choose its span with --start and --end.'
    )


def _prepare(tracks: Sequence[Track], reader: FrameVectors) -> None:
    # This ends at an unreadable track, which fails again in its turn and is reported then.
    with suppress(InputError):
        reader.prepare(tracks)


def _similarities(
    query: np.ndarray,
    tracks: Sequence[Track],
    reader: FrameVectors,
    on_error: Callable[[str, InputError], None],
) -> Iterator[np.ndarray]:
    """The query's similarities with each track in turn. -inf marks rest, and a track's end."""
    for number, track in enumerate(tracks):
        unread = track.frames
        try:
            for signing, vectors in reader.stretches(track):
                unread -= len(signing)
                yield np.where(signing, query @ vectors.astype(np.float32).T, -np.inf)
        except InputError as error:
            on_error(track.clip.id, error)
            _prepare(tracks[number + 1 :], reader)
        yield np.full((len(query), unread + LONGEST_STEP), -np.inf, np.float32)


def _same_signer(query: Track, tracks: Sequence[Track]) -> Track | None:
    """The track of the query's file whose box overlaps most with its own, which a user may set."""
    people = [track for track in tracks if os.path.samefile(track.clip.id, query.clip.id)]
    return max(people, key=lambda person: _overlap(person.clip.box, query.clip.box), default=None)


def _overlap(one: Box | None, two: Box | None) -> float:
    """The share of the pixels in either box that lie in both."""
    if not (one and two):
        return 1.0
    corners, sizes = np.hsplit(np.array([one, two]), 2)
    shared = ((corners + sizes).min(axis=0) - corners.max(axis=0)).clip(0).prod()
    return float(shared / (sizes.prod(axis=1).sum() - shared))
