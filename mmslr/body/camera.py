"""Cameras: from points to pixels and back, and where a camera stands around a body."""

from dataclasses import dataclass

import numpy as np
import scipy  # It loads each of its parts on first use.

from mmslr.structures import View


@dataclass(frozen=True)
class Camera:
    """A pinhole at the origin, looking along z. All values are in pixels.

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


def view_rotation(view: View) -> np.ndarray:
    """The 3×3 rotation that shows a frontal camera what the camera of ``view`` would see.

    The paper's order, Ry·Rx, rolls the picture when both angles are set. Rx·Ry keeps it level,
    and is the same for the paper's seven views.
    """
    alpha, beta = np.radians([-view.yaw, view.pitch])
    yaw = [[np.cos(alpha), 0, np.sin(alpha)], [0, 1, 0], [-np.sin(alpha), 0, np.cos(alpha)]]
    pitch = [[1, 0, 0], [0, np.cos(beta), -np.sin(beta)], [0, np.sin(beta), np.cos(beta)]]
    return np.array(pitch) @ np.array(yaw)


def pelvis_view(pelvis: np.ndarray) -> View:
    """The camera's yaw and pitch, from the T×3 angles of the pelvis. Roll is ignored."""
    rotation = scipy.spatial.transform.Rotation.from_rotvec(pelvis.mean(0)).as_matrix()
    yaw = -np.arctan2(rotation[0, 2], rotation[0, 0])
    pitch = np.arctan2(rotation[2, 1], rotation[1, 1])
    return View(float(np.degrees(yaw)), float(np.degrees(pitch)))
