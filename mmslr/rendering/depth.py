"""Depth as an 8-bit picture."""

import numpy as np


def encode_depth(depth: np.ndarray, near: float, far: float) -> np.ndarray:
    """H×W metres as H×W×3 grey: 255 at ``near``, falling to 1 at ``far``, and 0 where empty."""
    grey = np.clip(np.rint(1 + 254 * (far - depth) / (far - near)), 1, 255) * (depth > 0)
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=-1)
