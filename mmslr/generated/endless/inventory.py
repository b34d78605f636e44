"""Places, orientations, contacts and movements. An entry ends with its relative frequency."""

from collections.abc import Mapping

import numpy as np


def _table(entries: Mapping[str, tuple]) -> tuple[np.ndarray, np.ndarray]:
    rows = list(entries.values())
    return np.array([row[:-1] for row in rows], np.float32), np.array([row[-1] for row in rows])


NOSE = np.array((0, -0.18, -0.13), np.float32)
SHOULDER = np.array((0.175, 0, 0), np.float32)
ELBOW = np.array((0.23, 0.26, -0.06), np.float32)

PLACES, PLACE_WEIGHTS = _table(
    {
        'crown': (0.06, -0.33, -0.05, 0.7),
        'forehead': (0.01, -0.26, -0.12, 2),
        'temple': (0.07, -0.24, -0.09, 4),
        'eye': (0.04, -0.21, -0.12, 2),
        'nose': (0, -0.18, -0.14, 2),
        'ear': (0.09, -0.19, -0.03, 1.5),
        'cheek': (0.055, -0.15, -0.1, 3.5),
        'mouth': (0, -0.135, -0.13, 4),
        'chin': (0, -0.1, -0.12, 5),
        'neck': (0.01, -0.04, -0.07, 1.3),
        'shoulder': (0.14, 0, -0.07, 1.5),
        'other shoulder': (-0.13, 0.02, -0.08, 1.5),
        'heart': (-0.07, 0.1, -0.12, 1.5),
        'chest': (0.01, 0.11, -0.13, 4),
        'side of the chest': (0.11, 0.11, -0.12, 3),
        'belly': (0.05, 0.28, -0.13, 1.5),
        'other arm': (-0.2, 0.16, -0.08, 0.7),
        'before the face': (0.07, -0.15, -0.26, 4),
        'beside the head': (0.2, -0.16, -0.18, 3),
        'before the shoulder': (0.19, 0, -0.27, 11),
        'before the chest': (0.13, 0.1, -0.31, 15),
        'in the middle': (0.015, 0.07, -0.3, 13),
        'low': (0.15, 0.22, -0.33, 5),
    }
)
BASE_PLACE = np.array((0, 0.13, -0.29), np.float32)

# Where the fingers point, and where the palm faces.
_ORIENTATIONS = {
    'up, palm out': ((-0.1, -1, -0.25), (-0.15, 0.2, -1), 10, 1),
    'up, palm across': ((-0.1, -1, -0.3), (-1, 0, -0.1), 8, 2),
    'up, palm in': ((-0.3, -1, -0.1), (-0.2, 0, 1), 6, 1),
    'slanting, palm in': ((-0.8, -0.7, -0.1), (-0.1, 0, 1), 6, 1),
    'slanting, palm out': ((-0.6, -0.8, -0.3), (-0.3, 0.5, -0.8), 4, 0.5),
    'slanting, palm down': ((-0.8, -0.5, -0.2), (-0.5, 0.85, 0), 3, 1),
    'across, palm in': ((-1, -0.15, -0.3), (-0.3, 0, 1), 7, 4),
    'across, palm down': ((-1, -0.1, -0.45), (0, 1, 0), 4, 5),
    'across, palm up': ((-1, 0, -0.5), (0, -1, 0.2), 2, 5),
    'forward, palm down': ((-0.3, -0.25, -1), (0, 1, -0.2), 7, 1.5),
    'forward, palm across': ((-0.35, -0.25, -1), (-1, 0, 0.3), 7, 4),
    'forward, palm up': ((-0.35, -0.1, -1), (-0.2, -1, 0.1), 4, 5),
    'back, palm across': ((-0.2, -0.8, 0.6), (-1, 0, -0.2), 1, 0),
    'back, palm down': ((-0.5, -0.6, 0.6), (-0.2, 0.7, 0.6), 1, 0),
    'down, palm in': ((-0.4, 0.7, -0.6), (0, 0.6, 0.8), 1.5, 0.2),
}
ORIENTATIONS = np.array([entry[:2] for entry in _ORIENTATIONS.values()], np.float32)
ORIENTATION_WEIGHTS, BASE_ORIENTATION_WEIGHTS = np.array([e[2:] for e in _ORIENTATIONS.values()]).T

# What touches, or is touched: the middle of two of the hand's 21 points.
CONTACTS, CONTACT_WEIGHTS = _table(
    {
        'index tip': (8, 8, 6),
        'fingertips': (8, 12, 5),
        'thumb tip': (4, 4, 2),
        'fingers': (6, 14, 3),
        'palm': (0, 9, 3),
        'thumb side': (2, 5, 1.5),
        'little finger side': (17, 18, 2),
        'wrist': (0, 0, 1),
    }
)
TOUCHED_WEIGHTS = np.array([1.5, 1.5, 0.5, 3, 7, 2.5, 0.5, 2])

DIRECTIONS, DIRECTION_WEIGHTS = _table(
    {
        'down': (0, 1, 0, 7),
        'up': (0, -1, 0, 3),
        'outward': (1, 0, 0, 4.5),
        'inward': (-1, 0, 0, 3),
        'forward': (0, 0, -1, 4),
        'back': (0, 0, 1, 2.5),
        'forward and down': (0.1, 0.7, -0.7, 2.5),
        'forward and up': (0.1, -0.7, -0.7, 1),
        'out and down': (0.7, 0.7, -0.1, 1.5),
        'out and up': (0.7, -0.6, -0.3, 1),
        'in and down': (-0.7, 0.7, 0, 1),
        'in and up': (-0.6, -0.7, 0.3, 0.7),
    }
)
