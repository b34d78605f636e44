"""Points to pixels and back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Camera:
    """A pinhole at the origin, looking along z. Its figures are in pixels.

    Pixel i spans i to i + 1, and ``centre`` defaults to the middle of the picture.
    """

    width: int
    height: int
    focal: float
    centre: tuple[float, float] | None = None

    @property
    def principal_point(self) -> tuple[float, float]:
        return (self.width / 2, self.height / 2) if self.centre is None else self.centre

    def scaled(self, width: int, height: int) -> 'Camera':
        """The same camera, with a smaller or larger picture of the same shape."""
        scale, (x, y) = height / self.height, self.principal_point
        return Camera(width, height, self.focal * scale, (x * scale, y * scale))

    def project(self, points: np.ndarray) -> np.ndarray:
        """...×3 points as ...×2 pixels."""
        return self.focal * points[..., :2] / points[..., 2:] + self.principal_point

    def unproject(self, pixels: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
        """...×2 pixels, with the z of each, as ...×3 points."""
        rays = np.ones((*pixels.shape[:-1], 3))
        rays[..., :2] = (pixels - self.principal_point) / self.focal
        return rays * np.asarray(depth)[..., None]
