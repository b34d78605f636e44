"""Handshapes as finger angles."""

import numpy as np

_FOLDED, _CURVED = (1.45, 1.75, 0.9), (0.45, 0.8, 0.5)
_THUMBS = {
    'out': ((-0.2, -0.35, 0), -0.1, -0.2),
    'beside': ((0.5, -0.3, 0), 0.3, 0.1),
    'opposite': ((0.35, 0.45, 0), 0.2, 0.4),
    'across': ((0.55, 0.25, 0), 0.8, 0.8),
}


def _hand(thumb: str, *fingers: float | tuple[float, float, float]) -> np.ndarray:
    """15×3 angles. A finger is three bends, or the spread of a straight one."""
    angles = np.zeros((5, 3, 3))
    angles[0, 0], angles[0, 1, 0], angles[0, 2, 0] = _THUMBS[thumb]
    for joints, finger in zip(angles[1:], fingers, strict=True):
        if isinstance(finger, tuple):
            joints[:, 0] = finger
        else:
            joints[0, 1] = finger
    return angles.reshape(15, 3)


HANDSHAPES = {
    'fist': _hand('across', _FOLDED, _FOLDED, _FOLDED, _FOLDED),
    'flat': _hand('beside', -0.05, 0, 0.05, 0.1),
    'spread': _hand('out', 0.3, 0.03, -0.22, -0.45),
    'index': _hand('across', 0, _FOLDED, _FOLDED, _FOLDED),
    'vee': _hand('across', 0.3, -0.2, _FOLDED, _FOLDED),
    'ell': _hand('out', 0, _FOLDED, _FOLDED, _FOLDED),
    'wye': _hand('out', _FOLDED, _FOLDED, _FOLDED, -0.4),
    'cup': _hand('opposite', _CURVED, _CURVED, _CURVED, _CURVED),
}
