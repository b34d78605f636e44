"""The parts of a picture that a network is shown."""

from dataclasses import dataclass

import cv2
import numpy as np

UPRIGHT = np.array([0.0, -1.0])


@dataclass(frozen=True, eq=False)
class Region:
    """A square of a picture, turned so that its top lies toward the unit vector ``up``."""

    centre: np.ndarray
    side: float
    up: np.ndarray

    @classmethod
    def around(cls, picture: np.ndarray) -> 'Region':
        """The whole of a picture."""
        size = np.array(picture.shape[1::-1], float)
        return cls(size / 2, size.max(), UPRIGHT)

    @classmethod
    def toward(cls, centre: np.ndarray, top: np.ndarray, scale: float) -> 'Region':
        """Around ``centre``, with a side of ``scale`` times the diameter through ``top``."""
        radius = max(float(np.linalg.norm(top - centre)), 1e-3)
        return cls(centre, 2 * scale * radius, (top - centre) / radius)

    @classmethod
    def enclosing(cls, points: np.ndarray, up: np.ndarray, scale: float) -> 'Region':
        """Around N×2 ``points``, ``scale`` times as large as they are."""
        upright = cls(np.zeros(2), 1, up / max(float(np.linalg.norm(up)), 1e-6))
        turned = points @ upright.axes
        centre = upright.axes @ (turned.min(0) + turned.max(0)) / 2
        return cls(centre, max(scale * float(np.ptp(turned, axis=0).max()), 1), upright.up)

    @property
    def axes(self) -> np.ndarray:
        """2×2, with the square's right and down as its columns."""
        return np.array([[-self.up[1], -self.up[0]], [self.up[0], -self.up[1]]])

    def raised(self, fraction: float) -> 'Region':
        return Region(self.centre + fraction * self.side * self.up, self.side, self.up)

    def to_picture(self, points: np.ndarray, size: int) -> np.ndarray:
        """N×2 or N×3 points of a crop of this ``size``, in the picture's pixels."""
        placed = points * (self.side / size)
        placed[:, :2] = (placed[:, :2] - self.side / 2) @ self.axes.T + self.centre
        return placed

    def crop(self, picture: np.ndarray, size: int, border: int) -> np.ndarray:
        # OpenCV counts from the centre of a pixel, and everything else from its corner.
        first = self.to_picture(np.full((1, 2), 0.5), size).T - 0.5
        matrix = np.hstack([self.axes * (self.side / size), first])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderMode=border)


@dataclass(frozen=True, eq=False)
class Person:
    """A detection: where the face is, how wide it is, and the region of the whole body."""

    face: np.ndarray
    face_width: float
    region: Region
