"""The poses of both hands through a syllable."""

import numpy as np

from mmslr.generated.endless import inventory
from mmslr.generated.endless.chance import where
from mmslr.generated.endless.hand import SHAPE, WRIST, hand_points, turn, unit
from mmslr.generated.endless.signs import ALTERNATING, ON_BASE, ONE, TOGETHER, Syllables

_MIRROR = np.array([-1, 1, 1], np.float32)
# Flesh keeps the joints of two touching hands this far apart, with the strong hand on top.
_GAP = np.array([0.01, -0.025, 0], np.float32)
_KNUCKLE_BENDS = slice(SHAPE.start + 1, SHAPE.start + 12, 3)


def syllable_poses(syllables: Syllables, progress: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """B×T×2×27 poses at a B×T ``progress`` from 0 to 1. An unused hand keeps its ``rest``."""
    kind, count = syllables.arrangement, len(progress)
    base_parts = [np.zeros((count, 3)), syllables.base_orientation.reshape(count, 6)]
    base = np.concatenate([*base_parts, syllables.base_shape], axis=1, dtype=np.float32)
    meeting = inventory.BASE_PLACE + 0.25 * (syllables.place - inventory.BASE_PLACE)
    base[:, WRIST] = meeting * _MIRROR - _part_of_hand(base, syllables.touched)
    place = where(kind == ON_BASE, meeting + _GAP, syllables.place)

    touch = syllables.touch_at[:, None].astype(np.float32)
    wrist = place - _part_of_hand(_in_place(syllables, touch)[:, 0], syllables.contact)
    phase = (np.pi * syllables.strokes[:, None] * progress).astype(np.float32)
    hands = []
    for lag in (0, np.pi * (kind == ALTERNATING)[:, None].astype(np.float32)):
        stroke = (1 - np.cos(phase + lag)) / 2
        pose = _in_place(syllables, stroke)
        pose[..., WRIST] = _path(syllables, stroke - touch, phase + lag, progress)
        ripple = np.sin(20 * progress[..., None] + 1.5 * np.arange(4, dtype=np.float32))
        pose[..., _KNUCKLE_BENDS] += syllables.wiggle[:, None, None] * (0.5 + ripple)
        hands.append(pose)
    strong, weak = hands
    weak[kind == TOGETHER, :, WRIST] *= _MIRROR
    strong[..., WRIST] += wrist[:, None]
    weak[..., WRIST] += wrist[:, None]
    weak = where(kind == ON_BASE, base[:, None], where(kind == ONE, rest[:, None, 1], weak))
    return np.stack([strong, weak], axis=2)


def _in_place(syllables: Syllables, stroke: np.ndarray) -> np.ndarray:
    """B×T×27, with the wrist at zero."""
    fingers, palm = syllables.orientation.swapaxes(0, 1)
    axes = np.stack([fingers, unit(np.cross(palm, fingers)), palm], axis=1)
    twist = np.einsum('ba,bac->bc', syllables.twist, axes).astype(np.float32)
    share = stroke[..., None]
    directions = [turn(axis[:, None], twist[:, None] * (share - 0.5)) for axis in (fingers, palm)]
    start, end = syllables.shapes[:, :1], syllables.shapes[:, 1:]
    parts = [np.zeros_like(directions[0]), *directions, start + (end - start) * share]
    return np.concatenate(parts, axis=2, dtype=np.float32)


def _path(
    syllables: Syllables, past_touch: np.ndarray, phase: np.ndarray, progress: np.ndarray
) -> np.ndarray:
    """B×T×3, from the place."""
    amounts = [past_touch, np.sin(phase) ** 2, np.sin(phase), np.cos(phase), progress - 0.5]
    vectors = [syllables.line, syllables.arc, *syllables.circle.swapaxes(0, 1), syllables.sweep]
    return np.stack(amounts, axis=2) @ np.stack(vectors, axis=1)


def _part_of_hand(poses: np.ndarray, contact: np.ndarray) -> np.ndarray:
    joints = inventory.CONTACTS[contact].astype(int)
    return np.take_along_axis(hand_points(poses), joints[..., None], axis=1).mean(axis=1)
