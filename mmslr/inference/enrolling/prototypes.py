"""The weights of a ``PrototypeHead``, from the unit vectors of some examples."""

import numpy as np

from mmslr.inference.enrolling.gallery import blocks, sum_by, unit

# Of one sign, for the nearest example. All of them count in its mean.
_MOST_EXAMPLES = 32
# Whitening is mild: it starts from nothing with a few examples, and levels off with hundreds.
_RIDGE_SHARE, _RIDGE = 5.0, 200.0
# A sign with a take that is less like its other takes than this may have a wrong one.
_DOUBTFUL_COSINE = 0.2
# A sign is charged half of the mean excess of its nearest neighbours' cosines over that of chance.
_NEIGHBOURS, _CHANCE_COSINE = 10, 0.2


def fit_prototypes(vectors: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    """For N×D ``vectors``, and each one's class."""
    whitening = fit_whitening(vectors, classes)
    vectors = unit(vectors @ whitening)
    means = unit(sum_by(classes, vectors))
    by_sign = np.split(np.argsort(classes, kind='stable'), np.bincount(classes).cumsum()[:-1])
    by_sign = [own[_most_varied(vectors[own])] for own in by_sign]
    most = max(map(len, by_sign))
    kept, rows = np.unique([np.resize(own, most) for own in by_sign], return_inverse=True)
    return {
        'whitening': whitening,
        'means': means,
        'examples': vectors[kept],
        'rows': rows.reshape(-1, most),
        'penalties': crowding(means),
    }


def fit_whitening(vectors: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A D×D map that shrinks the directions in which the examples of one sign differ."""
    sums = sum_by(classes, vectors)[classes]
    with_others = (vectors * unit(sums - vectors)).sum(axis=1)
    # A wrong take would shrink the very direction that tells two signs apart.
    is_sound = ~np.isin(classes, classes[with_others < _DOUBTFUL_COSINE])
    residuals = (vectors - unit(sums))[is_sound]
    scatter = residuals.T @ residuals
    ridge = (_RIDGE_SHARE * np.trace(scatter) + _RIDGE) / len(scatter)
    spreads, directions = np.linalg.eigh(scatter)
    return ((directions / np.sqrt(1 + spreads / ridge)) @ directions.T).astype(np.float32)


def crowding(means: np.ndarray) -> np.ndarray:
    """For each sign, how near it is to many others, and so to any stranger's sign.

    With this taken off its cosine, one threshold serves a dozen signs and a dictionary.
    """
    penalties = []
    for rows in blocks(np.arange(len(means))):
        excess = np.maximum(means[rows] @ means.T - _CHANCE_COSINE, 0)
        excess[np.arange(len(rows)), rows] = 0
        penalties.append(np.sort(excess, axis=1)[:, -_NEIGHBOURS:].sum(axis=1) / _NEIGHBOURS / 2)
    return np.concatenate(penalties)


def _most_varied(vectors: np.ndarray) -> np.ndarray:
    """Some rows, each the least like those before it, so that every variant keeps one."""
    if len(vectors) <= _MOST_EXAMPLES:
        return np.arange(len(vectors))
    chosen = [0]
    while len(chosen) < _MOST_EXAMPLES:
        chosen.append(int((vectors @ vectors[chosen].T).max(axis=1).argmin()))
    return np.array(chosen)
