"""Random draws for a whole batch."""

from collections.abc import Sequence

import numpy as np

Random = np.random.Generator


def happens(random: Random, chance: float | np.ndarray, *shape: int) -> np.ndarray:
    return random.random(shape) < chance


def noise(
    random: Random, deviation: float | Sequence[float] | np.ndarray, *shape: int
) -> np.ndarray:
    return random.standard_normal(shape, np.float32) * np.asarray(deviation, np.float32)


def between(random: Random, low: float, high: float, *shape: int) -> np.ndarray:
    return low + (high - low) * random.random(shape, np.float32)


def pick(random: Random, weights: Sequence[float] | np.ndarray, count: int) -> np.ndarray:
    """``count`` indices, in proportion to one row of weights or to a row for each."""
    odds = np.asarray(weights, float)
    return (odds / random.exponential(size=(count, odds.shape[-1]))).argmax(axis=1)


def drift(random: Random, clips: int, frames: int, *shape: int, period: int) -> np.ndarray:
    """B×T×``shape`` noise of about unit size, which changes over ``period`` frames."""
    knots = np.arange(frames // period + 2, dtype=np.float32)
    moments = np.arange(frames, dtype=np.float32)[:, None] / period
    blend = np.maximum(0, 1 - np.abs(moments - knots))
    values = noise(random, 1.2, clips, len(knots), int(np.prod(shape)))
    return (blend @ values).reshape(clips, frames, *shape)


def where(chosen: np.ndarray, these: np.ndarray | float, others: np.ndarray | float) -> np.ndarray:
    """As ``numpy.where``, with the flags on the leading axes."""
    spare = max(np.ndim(these), np.ndim(others)) - chosen.ndim
    return np.where(chosen.reshape(chosen.shape + (1,) * spare), these, others)
