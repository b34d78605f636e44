"""Where one sign ends and the next begins, and learning where a corpus puts that.

With nothing learned, a boundary is where the frames' vectors change most. Corpora disagree on
more than that: some give the transition to a sign, and others leave a gap. So a ridge regression
corrects this rule from annotated signs. T is frames, and F a frame's features.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmslr.decoding.spotting import LONGEST, trace_spans
from mmslr.recognition.gallery import unit
from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, RATE

# A frame's scores: that a sign starts with it, that one ended just before it, and that it is a gap.
ONSET, OFFSET, GAP = range(3)

# This many frames before an edge are compared with as many after. The plain rule takes the second.
_WIDTHS = (1, 2, 3)
# In seconds: how exactly people place a boundary.
_BLUR = 0.07
_RIDGE = 40.0
# From a regression's output to the log-odds that compete with the signs' usual lengths.
_GAIN = 12.0
_LEAST_CHANCE = 0.02
# Until more is known, a sign lasts this many seconds, give or take this much in its logarithm.
_USUAL_LENGTH, _USUAL_SPREAD = 0.45, 0.5
# The prior weighs as much as this many annotated signs, and this many frames.
_PRIOR_SIGNS, _PRIOR_FRAMES = 20, 200


def describe_edges(vectors: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """T×F features of the edge before each frame. The first is 1, and the second the plain rule."""
    frames = np.arange(len(vectors))
    sums = np.pad(vectors.cumsum(axis=0, dtype=float), ((1, 0), (0, 0)))
    likeness = []
    for width in _WIDTHS:
        before = sums[frames] - sums[np.maximum(frames - width, 0)]
        after = sums[np.minimum(frames + width, len(frames))] - sums[frames]
        likeness.append((unit(before) * unit(after)).sum(axis=1))
    # The encoder sees a change a little late, so the next edge counts too.
    following = np.append(likeness[1][1:], likeness[1][-1])
    plain_rule = (3 - 4 * (likeness[1] + following)) / _GAIN
    changes = np.column_stack([*likeness, np.exp(tags[:, [BETWEEN, BEGINS]])])
    nearby = [_with_neighbours(changes, 2), _with_neighbours(unit(vectors), 1)]
    return np.column_stack([np.ones(len(frames)), plain_rule, *nearby])


def _with_neighbours(values: np.ndarray, reach: int) -> np.ndarray:
    padded = np.pad(values, ((reach, reach), (0, 0)), 'edge')
    return np.hstack([padded[shift : shift + len(values)] for shift in range(2 * reach + 1)])


@dataclass(frozen=True, eq=False)
class Boundaries:
    """What annotated signs have taught, as sums. So more can be added, and no keypoints are kept.

    Attributes:
        products: F×F, of the annotated frames' features with each other.
        targets: F×3, of those with the frames' true scores.
        lengths: The number of signs, and the sums of their log lengths and of the squares of those.
    """

    products: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray

    @classmethod
    def untaught(cls) -> 'Boundaries':
        return cls(np.zeros(()), np.zeros(()), np.zeros(3))

    @classmethod
    def taught_by(cls, features: np.ndarray, signs: np.ndarray) -> 'Boundaries':
        """``signs`` is N×2: each start and end, in seconds from the first of the T frames.

        Every sign between the first and the last must be among them.
        """
        times = np.arange(len(features))[:, None] / RATE
        nearest = np.abs(times[..., None] - signs).min(axis=1)
        middles = times + 0.5 / RATE
        in_a_sign = ((signs[:, 0] <= middles) & (middles < signs[:, 1])).any(axis=1)
        scores = np.column_stack([np.exp(-0.5 * (nearest / _BLUR) ** 2), ~in_a_sign])
        # What lies before the first sign and after the last is unknown.
        inner = (signs.min() + 2 * _BLUR < times[:, 0]) & (times[:, 0] < signs.max() - 2 * _BLUR)
        features, logs = features[inner], np.log(signs[:, 1] - signs[:, 0])
        lengths = np.array([len(logs), logs.sum(), logs @ logs])
        return cls(features.T @ features, features.T @ scores[inner], lengths)

    def __add__(self, other: 'Boundaries') -> 'Boundaries':
        return Boundaries(
            self.products + other.products,
            self.targets + other.targets,
            self.lengths + other.lengths,
        )

    def scores(self, features: np.ndarray) -> np.ndarray:
        """The T×3 log-odds of ``ONSET``, ``OFFSET`` and ``GAP``."""
        outputs = features[:, 1:2] * [1, 1, 0]
        if self.products.any():
            outputs += features @ self._corrections
        gaps = outputs[:, GAP].clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return np.column_stack([_GAIN * outputs[:, :GAP], np.log(gaps / (1 - gaps))])

    def cut(self, scores: np.ndarray) -> list[tuple[int, int]]:
        """Each sign's first frame and stop in a stretch of signing, by a Viterbi search."""
        mean, spread = self._log_length()
        usual = -0.5 * ((np.log(np.arange(1, LONGEST + 1) / RATE) - mean) / spread) ** 2
        # Where two signs touch, each brings half of the edge's score. The stretch's ends are given.
        onsets, offsets = (np.pad(scores[1:, kind] / 2, 1) for kind in (ONSET, OFFSET))
        best, last_lengths = np.zeros(len(scores) + 1), np.zeros(len(scores) + 1, int)
        for stop in range(1, len(best)):
            firsts = stop - np.arange(1, min(stop, LONGEST) + 1)
            as_sign = best[firsts] + onsets[firsts] + usual[: len(firsts)] + offsets[stop]
            as_gap = best[stop - 1] + scores[stop - 1, GAP]
            best[stop] = max(as_sign.max(), as_gap)
            last_lengths[stop] = 0 if as_gap > as_sign.max() else as_sign.argmax() + 1
        return trace_spans(last_lengths.tolist())

    @cached_property
    def _corrections(self) -> np.ndarray:
        """F×3 weights, whose outputs are added to the plain rule's."""
        frames = self.products[0, 0]
        means = self.products[0] / frames
        scatter = self.products - frames * np.outer(means, means)
        missed = self.targets - self.products[:, 1:2] * [1, 1, 0]
        missed = missed - np.outer(means, missed[0])
        weights = np.linalg.solve(scatter + _RIDGE * np.eye(len(means)), missed)
        # The bias takes the mean boundary score toward 0, since the signs' lengths decide how many
        # boundaries there are, and the mean gap score toward the corpus's share of gaps.
        levels = np.array([-means[1], -means[1], self.targets[0, GAP] / frames])
        weights[0] = levels * frames / (frames + _PRIOR_FRAMES) - means @ weights
        return weights

    def _log_length(self) -> tuple[float, float]:
        """The mean and the standard deviation of a sign's log length."""
        usual = np.log(_USUAL_LENGTH)
        prior = _PRIOR_SIGNS * np.array([1, usual, usual**2 + _USUAL_SPREAD**2])
        count, total, squares = self.lengths + prior
        mean = total / count
        return mean, np.sqrt(squares / count - mean**2)
