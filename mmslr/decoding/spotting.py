"""Finding the signs in a recording that may still be going on: a Viterbi search over spans.

Every frame lies between signs, or in one span. A span scores the log-probabilities of its frames'
tags, and more if it matches a known sign. One that matches none is an unknown sign, so other
signing does not have to be explained by the known ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, INSIDE

LONGEST = 48  # frames of one sign
# A span is final once the best path has gone this many frames past its end.
LAG = 3
# Each frame of a span gains this much for each unit of its log-odds above the least.
_MATCH_WEIGHT, _LEAST_LOG_ODDS = 0.2, -2.0


class Matches(NamedTuple):
    """K spans that end with one frame, and the known sign that each is most like."""

    lengths: np.ndarray
    labels: np.ndarray
    log_odds: np.ndarray  # that it is a known sign
    confidences: np.ndarray


NO_MATCHES = Matches(*np.zeros((4, 0), int))


class Span(NamedTuple):
    """The frames from ``first`` up to ``stop``, with their entry of ``Matches``."""

    first: int
    stop: int
    label: int
    log_odds: float
    confidence: float


def match_gain(lengths: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """What spans add to a path's score by being like a known sign."""
    return _MATCH_WEIGHT * lengths * np.maximum(log_odds - _LEAST_LOG_ODDS, 0)


class SpanDecoder:
    """Takes one frame at a time, so a file and a live stream give the same spans."""

    def __init__(self) -> None:
        # Frames before this one are decided, and forgotten.
        self._first = 0
        self._frames: list[tuple[np.ndarray, Matches]] = []
        # For each count of the frames that are held: the best path's score, the length of its
        # last span or 0, and the sum of the tags INSIDE.
        self._scores, self._last_lengths, self._inside = [0.0], [0], [0.0]

    def add(self, tags: np.ndarray, matches: Matches) -> list[Span]:
        """The matched spans that become final with a frame. ``tags`` are log-probabilities."""
        self._extend(tags, matches)
        held = len(self._frames)
        path = self._best_path()
        final = [(first, stop) for first, stop in path if stop <= held - LAG]
        # No later span can reach further back than this.
        still_open = min([held - LONGEST, *(first for first, _ in path[len(final) :])])
        decided = max([still_open, *(stop for _, stop in final)])
        spans = self._describe(final)
        if final or decided >= LONGEST:
            self._forget(decided)
        return spans

    def guess(self) -> list[Span]:
        """The matched spans after the final ones, if the recording were to end now."""
        return self._describe(self._best_path())

    def _extend(self, tags: np.ndarray, matches: Matches) -> None:
        self._frames.append((tags, matches))
        self._inside.append(self._inside[-1] + float(tags[INSIDE]))
        held = len(self._frames)
        lengths = np.arange(1, min(held, LONGEST) + 1)
        firsts = held - lengths
        begins = np.array([self._frames[first][0][BEGINS] for first in firsts])
        inside = self._inside[held] - np.take(self._inside, firsts + 1)
        scores = np.take(self._scores, firsts) + begins + inside

        fits = matches.lengths <= len(lengths)
        gains = match_gain(matches.lengths, matches.log_odds)
        scores[matches.lengths[fits] - 1] += gains[fits]

        between = self._scores[-1] + float(tags[BETWEEN])
        self._scores.append(max(between, float(scores.max())))
        self._last_lengths.append(0 if between >= scores.max() else int(lengths[scores.argmax()]))

    def _best_path(self) -> list[tuple[int, int]]:
        path, stop = [], len(self._frames)
        while stop > 0:
            length = self._last_lengths[stop]
            if length:
                path.append((stop - length, stop))
            stop -= length or 1
        return path[::-1]

    def _describe(self, path: Sequence[tuple[int, int]]) -> list[Span]:
        spans = []
        for first, stop in path:
            lengths, labels, log_odds, confidences = self._frames[stop - 1][1]
            for row in np.flatnonzero(lengths == stop - first):
                match = int(labels[row]), float(log_odds[row]), float(confidences[row])
                spans.append(Span(self._first + first, self._first + stop, *match))
        return spans

    def _forget(self, count: int) -> None:
        """Search the later frames again, so that no path reaches back into those decided."""
        later, self._frames = self._frames[count:], []
        self._first += count
        self._scores, self._last_lengths, self._inside = [0.0], [0], [0.0]
        for tags, matches in later:
            self._extend(tags, matches)
