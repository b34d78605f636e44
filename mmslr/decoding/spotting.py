"""Finding the signs in a recording that may still be going on: a Viterbi search over spans.

Every frame lies between signs, or in one span. A span scores the log-probabilities of its frames'
tags, and more if it matches a known sign. One that matches none is an unknown sign, so other
signing does not have to be explained by the known ones.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmslr.decoding.probabilities import expit
from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, INSIDE

LONGEST = 48  # frames of one sign
# A span is final once the best path has gone this many frames past its end.
LAG = 3
_MATCH_WEIGHT, _LEAST_LOG_ODDS = 0.7, -2.9
# A frame that is this likely to lie between signs earns a span nothing, so rest is left out of it.
_SURELY_BETWEEN = 0.75
# Spans within `_NEARBY` frames are neighbours, and move each other's log-odds within these limits.
_NEARBY, _SUPPORT_LIMITS = 36, (-2.0, 2.3)
# A neighbour with these log-odds says nothing either way.
_NEUTRAL_LOG_ODDS = -1.2


class Matches(NamedTuple):
    """K spans that end with one frame, and the known sign that each is most like."""

    lengths: np.ndarray
    labels: np.ndarray
    log_odds: np.ndarray  # that it is a known sign
    shares: np.ndarray  # its label's probability, if it is one


NO_MATCHES = Matches(*np.zeros((4, 0), int))


class Span(NamedTuple):
    """The frames from ``first`` up to ``stop``, with their entry of ``Matches``."""

    first: int
    stop: int
    label: int
    log_odds: float
    share: float

    @property
    def confidence(self) -> float:
        return float(expit(np.array(self.log_odds))) * self.share


def match_gain(signing: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """What spans add to a path's score by being like a known sign.

    ``signing`` counts each span's frames, by how surely they lie within a sign. The match is
    squared, so that a clear sign loses more than it gains by swallowing its neighbour.
    """
    return _MATCH_WEIGHT * signing * np.maximum(log_odds - _LEAST_LOG_ODDS, 0) ** 2


def trace_spans(last_lengths: Sequence[int]) -> list[tuple[int, int]]:
    """The first frame and the stop of each span on a Viterbi search's best path.

    ``last_lengths[n]`` is the length of the span that ends the best path through n frames, or 0.
    """
    spans, stop = [], len(last_lengths) - 1
    while stop > 0:
        if length := last_lengths[stop]:
            spans.append((stop - length, stop))
        stop -= length or 1
    return spans[::-1]


class SpanDecoder:
    """Takes one frame at a time, so a file and a live stream give the same spans."""

    def __init__(self) -> None:
        # Frames before this one are decided, and forgotten.
        self._first = 0
        self._frames: list[tuple[np.ndarray, Matches]] = []
        # For each count of the frames that are held: the best path's score, and the length of its
        # last span or 0.
        self._scores, self._last_lengths = [0.0], [0]

    def add(self, tags: np.ndarray, matches: Matches) -> list[Span]:
        """The matched spans that become final with a frame. ``tags`` are log-probabilities."""
        self._extend(tags, matches)
        now, final = self._first + len(self._frames), []
        for span in self.guess():
            if span.stop > now - LAG and span.stop - span.first < LONGEST:
                break
            final.append(span)
        if final:
            self._forget_before(final[-1].stop)
        elif len(self._frames) >= 3 * LONGEST:
            # No span that is still open reaches further back than this.
            self._forget_before(now - 2 * LONGEST)
        return final

    def guess(self) -> list[Span]:
        """The matched spans after the final ones, if the recording were to end now."""
        spans: list[Span] = []
        for first, stop in trace_spans(self._last_lengths):
            lengths, labels, log_odds, shares = self._frames[stop - 1][1]
            for row in np.flatnonzero(lengths == stop - first):
                match = int(labels[row]), float(log_odds[row]), float(shares[row])
                span = Span(self._first + first, self._first + stop, *match)
                # Each beat of a repeated movement can match the whole sign.
                if spans and (spans[-1].stop, spans[-1].label) == (span.first, span.label):
                    earlier = spans.pop()
                    surer = earlier if earlier.log_odds > span.log_odds else span
                    span = surer._replace(first=earlier.first, stop=span.stop)
                spans.append(span)
        return spans

    def _extend(self, tags: np.ndarray, matches: Matches) -> None:
        self._frames.append((tags, matches))
        # The candidates' frames, from the newest back, so that row k is a span of k + 1.
        back = np.array([tags for tags, _ in self._frames[: -LONGEST - 1 : -1]], float)
        inside = back[:, INSIDE].cumsum() - back[:, INSIDE]
        scores = self._scores[: -len(back) - 1 : -1] + back[:, BEGINS] + inside

        fits = matches.lengths <= len(back)
        rows = matches.lengths[fits] - 1
        signing = np.maximum(1 - np.exp(back[:, BETWEEN]) / _SURELY_BETWEEN, 0).cumsum()
        scores[rows] += match_gain(signing[rows], matches.log_odds[fits])

        between = self._scores[-1] + float(tags[BETWEEN])
        self._scores.append(max(between, float(scores.max())))
        self._last_lengths.append(0 if between >= scores.max() else int(scores.argmax()) + 1)

    def _forget_before(self, frame: int) -> None:
        """Search the later frames again, so that no path reaches back into those decided."""
        later, self._frames = self._frames[frame - self._first :], []
        self._first = frame
        self._scores, self._last_lengths = [0.0], [0]
        for tags, matches in later:
            self._extend(tags, matches)


class SpanFilter:
    """Keeps the spans that are known signs.

    Known signs come in runs, and so does other signing. So a doubtful span is kept among clear
    ones, even if they come after it, and dropped among unknown ones.

    Args:
        sensitivity: The highest chance of "none of these" at which a span is kept.
        support: The most that one neighbour adds to a span's log-odds, or takes away.
        repeat_gap: A span with the last one's label, within this many frames of it, continues
            that sign and is not reported again.
    """

    def __init__(self, sensitivity: float, support: float, repeat_gap: int) -> None:
        self._sensitivity, self._support, self._repeat_gap = sensitivity, support, repeat_gap
        self._recent: list[Span] = []
        self._last_kept: Span | None = None

    def add(self, spans: Sequence[Span]) -> list[Span]:
        """The newly kept spans, in order, with their neighbours' support in their log-odds."""
        kept = []
        for newest in spans:
            self._recent = [span for span in self._recent if newest.first - span.stop <= _NEARBY]
            self._recent.append(newest)
            for span in map(self._supported, self._recent):
                last = self._last_kept
                is_passed = last and span.first < last.stop
                if is_passed or expit(np.array(-span.log_odds)) > self._sensitivity:
                    continue
                is_near = last and span.first - last.stop <= self._repeat_gap
                if not (last and is_near and last.label == span.label):
                    kept.append(span)
                self._last_kept = span
        return kept

    def _supported(self, span: Span) -> Span:
        others = [other.log_odds for other in self._recent if other.label != span.label]
        votes = sum(math.tanh((log_odds - _NEUTRAL_LOG_ODDS) / 2) for log_odds in others)
        support = float(np.clip(self._support * votes, *_SUPPORT_LIMITS))
        return span._replace(log_odds=span.log_odds + support)
