"""A new view as a rigid rotation of the body (CanonSLR, equations 2 and 3)."""

import numpy as np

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


def rotate_about(points: np.ndarray, pivot: np.ndarray, view: View) -> np.ndarray:
    """Turn ...×N×3 points about one pivot (3), or about one for each frame (...×3)."""
    dtype = np.result_type(points, np.float32)
    pivot = np.asarray(pivot, dtype)[..., None, :]
    return (points - pivot) @ view_rotation(view).T.astype(dtype) + pivot
