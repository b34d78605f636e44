"""How an attempt at a sign differs from its examples: in handshape, in place and in movement."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmslr.recognition.rest import rest_line
from mmslr.structures.sign_landmarks import HANDS, NOSE, PALM, REST_LINE, SHOULDERS

FEATURES = ('handshape', 'place', 'movement')

_USUAL = {'handshape': 0.25, 'place': 0.2, 'movement': 0.12}
_MOST_EXAMPLES = 16
_STEPS = 12


class _Stroke(NamedTuple):
    shapes: np.ndarray
    path: np.ndarray
    has_body: bool


def differences(attempt: np.ndarray, examples: Sequence[np.ndarray]) -> dict[str, float]:
    """How much each feature differs, where 1 is usual between two people who make the same sign.

    The attempt and each example are T×49×4 landmarks. A feature that cannot be judged is left out.
    """
    own = _stroke(attempt)
    others = [_stroke(example) for example in examples[-_MOST_EXAMPLES:]]
    rows = [_compare(own, other) for other in others if own and other]
    found = {name: [row[name] for row in rows if name in row] for name in FEATURES}
    return {n: round(float(np.median(v)) / _USUAL[n], 2) for n, v in found.items() if v}


def _stroke(landmarks: np.ndarray) -> _Stroke | None:
    hands = landmarks[:, HANDS].reshape(-1, 2, 21, 4).astype(float)
    trunk = landmarks[:, np.r_[NOSE, SHOULDERS]]
    line = rest_line(trunk[..., :3], trunk[..., 3])
    palms = hands[:, :, PALM, :2].mean(axis=2)
    is_up = (hands[:, :, 0, 3] > 0) & (palms[..., 1] < line[:, None])
    if not is_up.any():
        return None
    side = is_up.sum(axis=0).argmax()
    points, path = hands[is_up[:, side], side, :, :2], palms[is_up[:, side], side]
    size = np.median(np.linalg.norm(points[:, PALM] - points[:, :1], axis=2).max(axis=1)) + 1e-9
    shapes = np.linalg.norm(points[:, 4::4] - points[:, :1], axis=2) / size
    has_body = np.isfinite(line)
    if has_body.any():
        neck = np.median(landmarks[has_body, SHOULDERS, :2].mean(axis=1), axis=0)
        path = (path - neck) * REST_LINE / (np.median(line[has_body]) - neck[1] + 1e-9)
    else:
        path = path / (4 * size)
    rows = np.rint(np.linspace(0.2, 0.8, _STEPS) * (len(path) - 1)).astype(int)
    return _Stroke(shapes[rows], path[rows] * (1 if side else -1, 1), bool(has_body.any()))


def _compare(one: _Stroke, other: _Stroke) -> dict[str, float]:
    apart = one.path - other.path
    found = {
        'handshape': np.abs(one.shapes - other.shapes).mean(),
        'movement': np.linalg.norm(apart - apart.mean(axis=0), axis=1).mean(),
    }
    if one.has_body and other.has_body:
        found['place'] = np.linalg.norm(apart.mean(axis=0))
    return found
