"""What a sign is made of.

Positions are in metres from the base of the neck: x toward the arm's own side, y down and z back.
"""

from typing import NamedTuple

import numpy as np


class Sign(NamedTuple):
    """``hands`` is one (the right), both (mirrored) or base (the left lies flat below)."""

    handshape: str
    location: str
    movement: str
    orientation: str
    hands: str


HANDS = ('one', 'both', 'base')

# Where the middle of the palm is, midway through the movement.
LOCATIONS = {
    'temple': (0.16, -0.09, -0.25),
    'chin': (0.03, 0.03, -0.31),
    'shoulder': (0.20, 0.10, -0.29),
    'chest': (0.04, 0.19, -0.33),
}

# Where the fingers point, and where the palm faces.
ORIENTATIONS = {
    'palm_out': ((-0.05, -1, -0.25), (-0.15, 0.2, -1)),
    'across': ((-1, -0.45, -0.2), (-0.2, 0, 1)),
    'palm_in': ((-0.3, -1, -0.2), (-0.25, -0.1, 1)),
    'edge': ((-0.1, -1, -0.6), (-1, 0, 0)),
}

STROKE = np.linspace(0, 1, 7)
_EASED = -np.cos(np.pi * STROKE)[:, None]
_ROUND = np.stack([np.sin(2 * np.pi * STROKE), np.cos(2 * np.pi * STROKE), 0 * STROKE], axis=1)

# The palm's offset from its location, at each moment of STROKE.
MOVEMENTS = {
    'up': _EASED * (0, -0.07, 0),
    'down': _EASED * (0, 0.07, 0),
    'outward': _EASED * (0.075, 0, 0),
    'inward': _EASED * (-0.075, 0, 0),
    'push': _EASED * (0, 0, -0.11),
    'pull': _EASED * (0, 0, 0.11),
    'circle': _ROUND * 0.06,
    'bounce': _ROUND * (0, -0.06, 0),
}
