"""The vectors that a search compares, one for each frame of a track, cached a stretch at a time."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mmslr.annotation.segments import is_signing
from mmslr.annotation.tracks import STRETCH, Track, prepare_tracks
from mmslr.recognition.encoder import Encoder
from mmslr.safety.cache import CacheEntry

# Raise this when the vectors change, or what counts as signing.
_VERSION = 1
# A hand may be lost for this many frames within a sign.
_LOST_FRAMES = 2
# The encoder gives a vector of about 20 in a sign, and one below this in a transition.
_FAINT = 2.0


class Vectors(NamedTuple):
    """T frames: whether the person is ``signing``, and T×D ``vectors``.

    A vector's length is about 1 within a sign, and nearer to 0 between signs.
    """

    signing: np.ndarray
    vectors: np.ndarray


class FrameVectors:
    """Gives any frames of a track the vectors that reading all of it at once would give them."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder, weights = encoder, hashlib.sha256()
        for _, array in sorted(encoder.checkpoint.state_dict.items()):
            weights.update(array.tobytes())
        self._weights = weights.hexdigest()

    def read(self, track: Track, first: int, stop: int) -> Vectors:
        """Compute the vectors of some frames from their landmarks."""
        landmarks, own = track.with_context(first, stop)
        # Smoothing lets two signs match whose frames fall at other moments.
        padded = np.pad(self.encoder.read_frames(landmarks)[0], ((1, 1), (0, 0)))
        vectors = (padded[1:-1] + (padded[:-2] + padded[2:]) / 2)[own]
        vectors /= np.hypot(np.linalg.norm(vectors, axis=1, keepdims=True), _FAINT)
        return Vectors(_without_gaps(is_signing(landmarks))[own], vectors.astype(np.float16))

    def stretches(self, track: Track) -> Iterator[Vectors]:
        """The vectors of a whole track, in order, from the cache where it has them."""
        for first in range(0, track.frames, STRETCH):
            entry = self._entry(track, first)
            if (stored := entry.read()) is None:
                stored = self.read(track, first, min(first + STRETCH, track.frames))._asdict()
                entry.write(stored)
            yield Vectors(**stored)

    def prepare(self, tracks: Iterable[Track]) -> None:
        """Find on all cores the landmarks that ``stretches`` will need."""
        prepare_tracks(
            (track, first, first + STRETCH)
            for track in tracks
            for first in range(0, track.frames, STRETCH)
            if not self._entry(track, first).touch()
        )

    def _entry(self, track: Track, first: int) -> CacheEntry:
        return CacheEntry('vectors', [_VERSION, self._weights, track.key, STRETCH, first])


def _without_gaps(flags: np.ndarray) -> np.ndarray:
    """The flags, with every gap of up to ``_LOST_FRAMES`` between two true ones filled."""
    window = np.ones(_LOST_FRAMES + 1)
    is_near = np.convolve(flags, window) > 0
    return np.convolve(is_near, window, 'valid') == len(window)
