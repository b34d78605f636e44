"""A first pass over a track: where the person signs, and the signs within that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmslr.annotation.boundaries import Boundaries, describe_edges
from mmslr.annotation.tracks import STRETCH, Track, prepare_tracks
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.isolated import LONGEST_SIGN
from mmslr.recognition.rest import shows_signing
from mmslr.recognition.signers import box_options, signers_in
from mmslr.recognition.steps.landmarks import has_raised_hand
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.layouts import MIDDLE_KNUCKLE, WRIST
from mmslr.structures.sign_landmarks import HANDS, RATE

# A first frame, and the one after the last.
Span = tuple[int, int]

# In frames: how long the hands may be lost or down within signing, and the shortest signing that
# is not the estimator's mistake.
_LONGEST_DIP, _SHORTEST_SIGNING = 4, 3
# Hands can rest above the rest line: folded before the belly, or under the chin. No sign is held
# for this many frames: the first number is for low hands, and the second for any.
_LONGEST_LOW_HOLD, _LONGEST_HOLD = 9, 36
# A low hand is this many shoulder widths below the shoulders, or more.
_LOW = 0.7
# In a hold, each point of a hand stays within so many palm lengths of its mean place.
_STILL = 0.15
# A tier goes to the person who signs in the largest share of its first annotations, by this lead.
_PROBES, _CLEAR_LEAD = 100, 0.2


class Segments(NamedTuple):
    """The stretches of ``signing``, and the ``signs`` within them."""

    signing: list[Span]
    signs: list[Span]


def segment_track(track: Track, encoder: Encoder, boundaries: Boundaries, span: Span) -> Segments:
    """Find the signing and the signs in a span, a stretch at a time, to bound the memory."""
    first, stop = span[0], min(span[1], track.frames)
    is_active, scores = np.zeros(track.frames, bool), np.zeros((track.frames, 3), np.float32)
    for start in range(first, stop, STRETCH):
        frames = slice(start, min(start + STRETCH, stop))
        landmarks, own = track.with_context(frames.start, frames.stop)
        is_active[frames] = is_signing(landmarks)[own]
        if is_active[frames].any():
            scores[frames] = boundaries.scores(describe_edges(*encoder.read_frames(landmarks)))[own]
    # A rising hand is blurred, and is found a frame late.
    signing = [(max(start - 1, first), end) for start, end in _runs(is_active)]
    signs = [
        (start + onset, start + offset)
        for start, end in signing
        for onset, offset in boundaries.cut(scores[start:end])
    ]
    return Segments(signing, signs)


def track_of_annotations(
    clip: Clip, spans: Sequence[tuple[float, float]], encoder: Encoder
) -> Track:
    """Whose annotations these are: of several people, the one who signs in those seconds."""
    people = signers_in(clip)
    tracks = [Track(replace(person, signer=clip.signer), encoder) for person in people]
    if len(tracks) == 1:
        return tracks[0]
    probes = [frames_of(*span) for span in spans[:_PROBES]]
    prepare_tracks((track, *probe) for track in tracks for probe in probes)
    shares = []
    for track in tracks:
        around = (track.with_context(*probe) for probe in probes)
        shares.append(np.concatenate([is_signing(points)[own] for points, own in around]).mean())
    second, best = np.sort(shares)[-2:]
    if not best - second >= _CLEAR_LEAD:
        boxes = box_options(person.box for person in people)
        raise InputError(
            f'{clip.id}: {len(people)} people are seen, and it is not clear whom the tier '
            f'annotates. Name one tier at a time, with {boxes}.'
        )
    return tracks[int(np.argmax(shares))]


def sign_at(track: Track, start: float, end: float) -> np.ndarray | None:
    """The landmarks of a span in seconds, or ``None`` if it is too long or shows no raised hand."""
    if end - start > LONGEST_SIGN:
        return None
    landmarks = track.landmarks(*frames_of(start, end))
    return landmarks if len(landmarks) and shows_signing(has_raised_hand(landmarks)) else None


def frames_of(start: float, end: float) -> Span:
    """The frames of a span in seconds: two or more, since the encoder takes one for a photo."""
    first = round(start * RATE)
    return first, max(round(end * RATE), first + 2)


def is_signing(landmarks: np.ndarray) -> np.ndarray:
    """For each frame of T×49×4 landmarks, whether a hand is up and not merely kept there."""
    is_up = has_raised_hand(landmarks)
    is_low = is_up & ~has_raised_hand(landmarks, _LOW)
    rests_low = _is_held(landmarks, is_low, _LONGEST_LOW_HOLD)
    rests_anywhere = _is_held(landmarks, is_up, _LONGEST_HOLD)
    return is_up & ~(rests_low | rests_anywhere)


def _is_held(landmarks: np.ndarray, among: np.ndarray, frames: int) -> np.ndarray:
    """For each frame, whether it lies in a window of ``frames`` in which the hands keep still.

    ``among`` must be true for nearly all of the window, or a short sign could count as a hold.
    """
    if len(landmarks) < frames:
        return np.zeros(len(landmarks), bool)
    hands = landmarks[:, HANDS].reshape(len(landmarks), 2, 21, 4).astype(float)
    points, seen = hands[..., :2], hands[..., 3]

    def window_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums, counts = (
            sliding_window_view(part, frames, axis=0).sum(axis=-1)
            for part in (values * weights, weights)
        )
        return sums / np.maximum(counts, 1)

    centres = window_means(points, seen[..., None])
    variances = (window_means(points**2, seen[..., None]) - centres**2).sum(axis=3)
    palms = np.linalg.norm(hands[:, :, MIDDLE_KNUCKLE, :3] - hands[:, :, WRIST, :3], axis=2)
    allowed = _STILL * window_means(palms, seen[:, :, WRIST])
    is_still = (variances.max(axis=2) <= allowed**2).all(axis=1)
    is_flagged = window_means(among, np.ones(len(among))) > 0.9
    return np.convolve(is_still & is_flagged, np.ones(frames)) > 0


def _runs(flags: np.ndarray) -> list[Span]:
    frames = np.flatnonzero(flags)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > _LONGEST_DIP + 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run) >= _SHORTEST_SIGNING]
