"""Enrolled signs: their examples, and the classifier that follows from them.

N is examples, C signs and D a vector's width.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mmslr.checkpoints import Checkpoint
from mmslr.safety import InputError

# An enrolled checkpoint keeps its examples in `meta`, so that signs can be added and removed.
META_KEY = 'examples'
# Version 1 has no keypoints.
_VERSION = 2
# One clip's vector can differ by this much, since batches of other sizes round differently.
_SAME_VECTOR = 1e-4
_ROWS_AT_A_TIME = 512

# How many of a sign's examples are kept for the nearest-example match. Its mean uses them all.
_MOST_EXAMPLES = 32
# The ridge keeps whitening mild: near the identity for a few examples, and level after hundreds.
_RIDGE_SHARE, _RIDGE = 5.0, 200.0
# An example whose cosine with its sign's other examples is below this may be mislabelled.
_DOUBTFUL_COSINE = 0.2
# A sign's penalty is half the mean amount by which its nearest neighbours' cosines exceed chance.
_NEIGHBOURS, _CHANCE_COSINE = 10, 0.2
# Two people's examples of one sign are seldom this far below the cosine at which a sign is
# recognized, and examples of two signs are seldom this far above it.
_UNLIKE, _ALIKE = 0.07, 0.13
_EQUALLY_NEAR = 0.05  # between two cosines


class Example(NamedTuple):
    """One performance of a sign. ``source`` is shared by the views of one recording.

    ``keypoints`` are the T×49×4 of ``SelectLandmarks``, if its encoder read those.
    """

    gloss: str
    source: str
    signer: str
    vector: np.ndarray
    keypoints: np.ndarray | None = None

    @property
    def id(self) -> str:
        """A hash of the content, so that it stays the same while other examples come and go."""
        return hashlib.sha256(self.gloss.encode() + self.vector.tobytes()).hexdigest()[:16]


def distinct(examples: Iterable[Example]) -> list[Example]:
    """The examples by gloss, without duplicates, which would inflate the leave-one-out scores."""
    kept = []
    for _, own in sorted(_by_gloss(examples).items()):
        vectors = np.stack([example.vector for example in own])
        kept += [one for row, one in enumerate(own) if not _is_among(one.vector, vectors[:row])]
    return kept


def missing_from(new: Iterable[Example], earlier: Iterable[Example]) -> list[Example]:
    """The ``earlier`` examples that no ``new`` one repeats, in its vector or its keypoints."""
    rivals, missing = _by_gloss(new), []
    for gloss, own in _by_gloss(earlier).items():
        given = rivals.get(gloss, [])
        vectors = np.array([one.vector for one in given if one.vector.shape == own[0].vector.shape])
        points = {one.keypoints.tobytes() for one in given if one.keypoints is not None}
        for one in own:
            has_same_points = one.keypoints is not None and one.keypoints.tobytes() in points
            if not (has_same_points or _is_among(one.vector, vectors)):
                missing.append(one)
    return missing


def _by_gloss(examples: Iterable[Example]) -> dict[str, list[Example]]:
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(example.gloss, []).append(example)
    return groups


def _is_among(vector: np.ndarray, vectors: np.ndarray) -> bool:
    if not len(vectors):
        return False
    # Comparing the first number rules out most vectors cheaply.
    alike = vectors[np.abs(vectors[:, 0] - vector[0]) <= _SAME_VECTOR]
    return bool((np.abs(alike - vector).max(axis=1) <= _SAME_VECTOR).any())


def _vectors_of(examples: Sequence[Example]) -> np.ndarray:
    """N×D, also where the last sign was removed."""
    return np.stack([one.vector for one in examples]) if examples else np.zeros((0, 0), np.float32)


def stored_examples(examples: Sequence[Example]) -> dict[str, Any]:
    """The examples' entry in a checkpoint's ``meta``: a column for each field."""
    keypoints = [example.keypoints for example in examples if example.keypoints is not None]
    return {
        'version': _VERSION,
        'gloss': [example.gloss for example in examples],
        'source': [example.source for example in examples],
        'signer': [example.signer for example in examples],
        'vector': _vectors_of(examples),
        # One array for all, since thousands of small ones load slowly.
        'keypoints': np.concatenate(keypoints or [np.zeros(0)]),
        'frames': [0 if one.keypoints is None else len(one.keypoints) for one in examples],
    }


def read_examples(checkpoint: Checkpoint) -> list[Example]:
    try:
        if (stored := checkpoint.meta[META_KEY])['version'] <= _VERSION:
            return examples_from(stored)
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f'{checkpoint.path}: its examples are damaged. Copy it again.') from error
    raise InputError(f'{checkpoint.path}: a later version of mmslr enrolled it. Upgrade mmslr.')


def examples_from(stored: dict[str, Any]) -> list[Example]:
    """The inverse of ``stored_examples``."""
    columns = stored['gloss'], stored['source'], stored['signer'], np.asarray(stored['vector'])
    return [Example(*row) for row in zip(*columns, _keypoints_of(stored), strict=True)]


def _keypoints_of(stored: dict[str, Any]) -> list[np.ndarray | None]:
    if stored['version'] == 1:
        return [None] * len(stored['gloss'])
    if sum(stored['frames']) != len(stored['keypoints']):
        raise ValueError('the frames do not add up')
    parts = np.split(np.asarray(stored['keypoints']), np.cumsum(stored['frames'], dtype=int))[:-1]
    return [part if len(part) else None for part in parts]


class Confusion(NamedTuple):
    """``times`` of the ``examples`` of ``gloss`` were ``taken_for`` another."""

    gloss: str
    taken_for: str
    times: int
    examples: int


class Doubt(NamedTuple):
    """Whether an example is ``unlike`` its sign's others, and another sign that it is ``like``."""

    unlike: bool
    like: str | None


class Gallery:
    """Each sign as the mean of its examples, and how well those tell the signs apart.

    ``rejected`` are spans that a person has said are not their gloss.

    Attributes:
        glosses: The C signs, sorted.
        classes: Each of the N examples' place among them.
        vectors, means: N×D and C×D unit vectors.
    """

    def __init__(self, examples: Sequence[Example], rejected: Sequence[Example] = ()) -> None:
        self.glosses = tuple(sorted({example.gloss for example in examples}))
        places = {gloss: index for index, gloss in enumerate(self.glosses)}
        self.classes = np.array([places[example.gloss] for example in examples], int)
        self.vectors = _vectors_of(examples)
        self._sums = _sum_by(self.classes, self.vectors)
        self.means = unit(self._sums)
        self._sources = [example.source for example in examples]
        self._signers = [example.signer or example.source for example in examples]
        self._rejected = [
            (places[one.gloss], one.vector) for one in rejected if one.gloss in places
        ]

    def away_from_rejected(self, means: np.ndarray, whitening: np.ndarray) -> np.ndarray:
        """C×D whitened ``means``, moved so that what was wrongly taken for a sign scores less.

        A mean moves at right angles to itself, so the sign's own examples score as before.
        """
        pushes, counts = np.zeros_like(means), np.ones((len(means), 1), means.dtype)
        for sign, vector in self._rejected:
            wrong = unit(vector @ whitening)
            pushes[sign] += wrong - (wrong @ means[sign]) * means[sign]
            counts[sign] += 1
        return means - pushes / counts

    def own_cosines(self, by_signer: bool = False) -> np.ndarray:
        """Each example's cosine with the mean of its sign's other examples, or -inf with none.

        Other views of its recording are left out of that mean. With ``by_signer``, so are all the
        examples of its signer, unless none would be left.
        """
        cosines = self._cosines_leaving_out(self._sources)
        if by_signer:
            strict = self._cosines_leaving_out(self._signers)
            return np.where(np.isfinite(strict), strict, cosines)
        return cosines

    def held_out(self, rows: np.ndarray, own_cosines: np.ndarray) -> np.ndarray:
        """Some examples' cosines with all C signs, as if they had not been enrolled."""
        cosines = self.vectors[rows] @ self.means.T
        cosines[np.arange(len(rows)), self.classes[rows]] = own_cosines[rows]
        return cosines

    def leave_one_out(self) -> tuple[int, list[Confusion]]:
        """How many examples could be tested, and the mistakes, the most frequent first."""
        own = self.own_cosines()
        tested = np.flatnonzero(np.isfinite(own))
        pairs: Counter[tuple[int, int]] = Counter()
        for rows in _row_blocks(tested):
            predicted = self.held_out(rows, own).argmax(axis=1)
            pairs.update(zip(self.classes[rows], predicted, strict=True))
        counts, names = np.bincount(self.classes), self.glosses
        return len(tested), [
            Confusion(names[true], names[found], times, int(counts[true]))
            for (true, found), times in pairs.most_common()
            if true != found
        ]

    def closest_pairs(self, count: int) -> list[tuple[str, str, float]]:
        """The signs that are most alike, with their cosines. One example of each is enough."""
        if len(self.means) < 2:
            return []
        pairs = set()
        for rows in _row_blocks(np.arange(len(self.means))):
            cosines = self.means[rows] @ self.means.T
            cosines[np.arange(len(rows)), rows] = -np.inf
            nearest = cosines.argmax(axis=1)
            pairs |= {(min(pair), max(pair)) for pair in zip(rows, nearest, strict=True)}
        names, means = self.glosses, self.means
        found = [(names[a], names[b], float(means[a] @ means[b])) for a, b in sorted(pairs)]
        return sorted(found, key=lambda pair: -pair[2])[:count]

    def doubts(self, threshold: float = 0.62) -> list[Doubt]:
        """Judge each example by its nearest neighbours, since one bad take would spoil a mean.

        ``threshold`` is the cosine of a match, by default the shipped encoder's for a dozen signs.
        """
        doubts = []
        for rows in _row_blocks(np.arange(len(self.classes))):
            for row, cosines in zip(rows, self.vectors[rows] @ self.vectors.T, strict=True):
                cosines[row] = -np.inf
                is_own = self.classes == self.classes[row]
                own, others = cosines[is_own].max(), np.where(is_own, -np.inf, cosines)
                is_alike = others.max() > max(threshold + _ALIKE, own - _EQUALLY_NEAR)
                like = self.glosses[self.classes[others.argmax()]] if is_alike else None
                doubts.append(Doubt(bool(-np.inf < own < threshold - _UNLIKE), like))
        return doubts

    def _cosines_leaving_out(self, names: Sequence[str]) -> np.ndarray:
        numbers: dict[tuple[int, str], int] = {}
        keys = zip(self.classes.tolist(), names, strict=True)
        groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        others = self._sums[self.classes] - _sum_by(groups, self.vectors)[groups]
        has_others = np.bincount(self.classes)[self.classes] > np.bincount(groups)[groups]
        return np.where(has_others, (self.vectors * unit(others)).sum(axis=1), -np.inf)


def fit_prototypes(vectors: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    """The weights of a ``PrototypeHead``, from N×D unit ``vectors`` and their N ``classes``."""
    whitening = _fit_whitening(vectors, classes)
    vectors = unit(vectors @ whitening)
    means = unit(_sum_by(classes, vectors))
    by_sign = np.split(np.argsort(classes, kind='stable'), np.bincount(classes).cumsum()[:-1])
    by_sign = [own[_most_varied(vectors[own])] for own in by_sign]
    most = max(map(len, by_sign))
    kept, rows = np.unique([np.resize(own, most) for own in by_sign], return_inverse=True)
    return {
        'whitening': whitening,
        'means': means,
        'examples': vectors[kept],
        'rows': rows.reshape(-1, most),
        'penalties': _crowding(means),
    }


def _fit_whitening(vectors: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A D×D map that shrinks the directions in which the examples of one sign differ."""
    sums = _sum_by(classes, vectors)[classes]
    with_others = (vectors * unit(sums - vectors)).sum(axis=1)
    # A mislabelled example would shrink the very direction that tells two signs apart.
    is_sound = ~np.isin(classes, classes[with_others < _DOUBTFUL_COSINE])
    residuals = (vectors - unit(sums))[is_sound]
    scatter = residuals.T @ residuals
    ridge = (_RIDGE_SHARE * np.trace(scatter) + _RIDGE) / len(scatter)
    spreads, directions = np.linalg.eigh(scatter)
    return ((directions / np.sqrt(1 + spreads / ridge)) @ directions.T).astype(np.float32)


def _crowding(means: np.ndarray) -> np.ndarray:
    """For each sign, how near it is to many others, and so to any sign that was not enrolled.

    With this taken off its cosine, one threshold serves a dozen signs and a dictionary.
    """
    penalties = []
    for rows in _row_blocks(np.arange(len(means))):
        excess = np.maximum(means[rows] @ means.T - _CHANCE_COSINE, 0)
        excess[np.arange(len(rows)), rows] = 0
        penalties.append(np.sort(excess, axis=1)[:, -_NEIGHBOURS:].sum(axis=1) / _NEIGHBOURS / 2)
    return np.concatenate(penalties)


def _most_varied(vectors: np.ndarray) -> np.ndarray:
    """Choose rows, each the least like those before it, so that every variant keeps one."""
    if len(vectors) <= _MOST_EXAMPLES:
        return np.arange(len(vectors))
    chosen = [0]
    while len(chosen) < _MOST_EXAMPLES:
        chosen.append(int((vectors @ vectors[chosen].T).max(axis=1).argmin()))
    return np.array(chosen)


def _row_blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME))


def _sum_by(groups: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = np.zeros((groups.max(initial=-1) + 1, vectors.shape[1]), vectors.dtype)
    np.add.at(sums, groups, vectors)
    return sums


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
