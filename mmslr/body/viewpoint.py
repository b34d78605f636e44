"""Where a camera stands around a body, as a rotation and back."""

import numpy as np
import scipy  # It loads each of its parts on first use.

from mmslr.structures import View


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
    """The view of a camera that sees these T×3 angles of a pelvis. Any roll is left out."""
    rotation = scipy.spatial.transform.Rotation.from_rotvec(pelvis.mean(0)).as_matrix()
    yaw = -np.arctan2(rotation[0, 2], rotation[0, 0])
    pitch = np.arctan2(rotation[2, 1], rotation[1, 1])
    return View(float(np.degrees(yaw)), float(np.degrees(pitch)))
