"""The one form that every term of the fit takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CAMERA = -1  # as the second point of a row: the origin


class Rows(NamedTuple):
    """R weighted squares in each of T frames.

    A ``residual`` is in metres, and grows by ``direction`` · (``first`` − ``second``) when those
    two points move. It grows by ``zoom`` when the focal length and the pelvis's distance grow
    together, per unit of their logarithm. ``direction`` is T×R×3 and the rest are T×R.
    """

    first: np.ndarray
    second: np.ndarray
    direction: np.ndarray
    residual: np.ndarray
    weight: np.ndarray
    zoom: np.ndarray

    @classmethod
    def of(
        cls,
        first: np.ndarray | Sequence[int],
        second: np.ndarray | Sequence[int] | int,
        direction: np.ndarray,
        residual: np.ndarray,
        weight: np.ndarray,
        zoom: np.ndarray | float = 0.0,
    ) -> 'Rows':
        """Rows from whatever broadcasts to the shape of ``residual``."""
        shape = residual.shape
        return cls(
            np.broadcast_to(first, shape),
            np.broadcast_to(second, shape),
            np.broadcast_to(direction, (*shape, 3)),
            residual,
            np.broadcast_to(weight, shape),
            np.broadcast_to(zoom, shape),
        )

    @classmethod
    def join(cls, parts: Sequence['Rows']) -> 'Rows':
        types = (np.int64, np.int64, *[np.float64] * 4)
        columns = zip(zip(*parts, strict=True), types, strict=True)
        return cls(*(np.ascontiguousarray(np.concatenate(c, 1), dtype) for c, dtype in columns))


def robust(residual: np.ndarray, sigma: np.ndarray | float) -> np.ndarray:
    """The weight of an error of about ``sigma``, which fades for outliers (Cauchy's loss)."""
    return 1 / (np.square(sigma) + np.square(residual / 3))
