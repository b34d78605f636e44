"""A new view as a rigid rotation of the body (CanonSLR, equations 2 and 3)."""

import numpy as np

from mmslr.body.viewpoint import view_rotation
from mmslr.structures import View


def rotate_about(points: np.ndarray, pivot: np.ndarray, view: View) -> np.ndarray:
    """Turn ...×N×3 points about one pivot (3), or about one for each frame (...×3)."""
    dtype = np.result_type(points, np.float32)
    pivot = np.asarray(pivot, dtype)[..., None, :]
    return (points - pivot) @ view_rotation(view).T.astype(dtype) + pivot
