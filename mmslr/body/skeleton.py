"""The joints, how far each turns, and how they hang at ease.

A joint's three angles are one rotation vector, in radians. In the trunk its axes are x, y and z.
In an arm they are bend (forward, or toward the palm), spread (upward, or toward the thumb) and
twist, mirrored so that equal angles on the two sides give mirror images.
"""

from typing import NamedTuple

import numpy as np

SIDES = ('left', 'right')
FINGERS = ('thumb', 'index', 'middle', 'ring', 'pinky')

_Range = tuple[float, float]
_LOCKED = (0.0, 0.0)


class _Joint(NamedTuple):
    parent: str
    limits: tuple[_Range, _Range, _Range]
    relaxed: tuple[float, float, float] = (0, 0, 0)


_TRUNK = {
    'pelvis': _Joint('', ((-0.8, 0.8), (-np.pi, np.pi), (-0.8, 0.8))),
    'spine': _Joint('pelvis', ((-0.2, 0.4), (-0.35, 0.35), (-0.25, 0.25))),
    'chest': _Joint('spine', ((-0.2, 0.3), (-0.35, 0.35), (-0.2, 0.2))),
    'neck': _Joint('chest', ((-0.4, 0.5), (-0.5, 0.5), (-0.35, 0.35))),
    'head': _Joint('neck', ((-0.6, 0.5), (-0.8, 0.8), (-0.35, 0.35))),
}
_ARM = {
    'collar': _Joint('chest', ((-0.25, 0.4), (-0.15, 0.5), _LOCKED)),
    'shoulder': _Joint('collar', ((-0.9, 2.3), (-1.3, 1.7), (-1.7, 1.7)), (-0.05, -0.55, 0)),
    'elbow': _Joint('shoulder', ((-0.75, 1.95), _LOCKED, _LOCKED), (-0.45, 0, 0)),
    'forearm': _Joint('elbow', (_LOCKED, _LOCKED, (-1.9, 1.9))),
    'wrist': _Joint('forearm', ((-1.3, 1.3), (-0.7, 0.45), _LOCKED)),
    'thumb1': _Joint('wrist', ((-0.7, 1.0), (-0.8, 0.7), (-0.6, 0.6)), (0.1, -0.1, 0)),
    'thumb2': _Joint('thumb1', ((-0.4, 1.1), (-0.3, 0.3), _LOCKED), (0.15, 0, 0)),
    'thumb3': _Joint('thumb2', ((-0.5, 1.4), _LOCKED, _LOCKED), (0.15, 0, 0)),
}
for _finger in FINGERS[1:]:
    _ARM[f'{_finger}1'] = _Joint('wrist', ((-0.5, 1.6), (-0.5, 0.5), _LOCKED), (0.25, 0, 0))
    _ARM[f'{_finger}2'] = _Joint(f'{_finger}1', ((-0.1, 1.9), _LOCKED, _LOCKED), (0.4, 0, 0))
    _ARM[f'{_finger}3'] = _Joint(f'{_finger}2', ((-0.1, 1.4), _LOCKED, _LOCKED), (0.2, 0, 0))

_JOINTS = _TRUNK | {
    f'{side}_{name}': joint._replace(parent=f'{side}_{joint.parent}')
    if joint.parent in _ARM
    else joint
    for side in SIDES
    for name, joint in _ARM.items()
}

JOINT_NAMES = tuple(_JOINTS)
PARENTS = np.array([JOINT_NAMES.index(j.parent) if j.parent else -1 for j in _JOINTS.values()])
LIMITS = np.array([joint.limits for joint in _JOINTS.values()], np.float32)
RELAXED = np.array([joint.relaxed for joint in _JOINTS.values()], np.float32)
