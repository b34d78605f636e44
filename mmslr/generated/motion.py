"""A sequence of signs as joint angles."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from mmslr.body import Rig, load_rig
from mmslr.generated.handshapes import RIG_HANDSHAPES
from mmslr.generated.lexicon import LOCATIONS, MOVEMENTS, ORIENTATIONS, STROKE, Sign
from mmslr.generated.signers import Signer

_WRIST_TO_PALM = 0.07
_ELBOW_AT_EASE = np.array([0.45, 1, 0.2])  # out, down and back

# Each of these is a palm's position, where its fingers point and where it faces.
_AT_EASE = np.array([(0.13, 0.43, -0.25), (-0.6, 0.15, -0.8), (-0.5, 0.7, 0.5)])
_AS_BASE = np.array([(0.03, 0.30, -0.30), (-1, -0.1, -0.45), (-0.2, -0.6, 0.8)])
# Two moving hands stay this far from the midline, so that they do not pass through each other.
_MIDLINE_GAP = {'across': 0.13, 'palm_in': 0.09, 'palm_out': 0.08, 'edge': 0.07}
# Shares of a sign's duration: its movement proper, and the extra time to raise or lower the hands.
_STROKE_SHARE, _LEAD_SHARE = 0.64, 0.25


def time_signs(count: int, signer: Signer, frames: float, rng: np.random.Generator) -> np.ndarray:
    """The frame where each sign starts, then where the last ends. Each lasts about ``frames``."""
    durations = frames / signer.tempo * rng.uniform(0.9, 1.1) * rng.uniform(0.85, 1.15, count)
    return np.cumsum(np.rint([_LEAD_SHARE * frames, *np.maximum(durations, 1)])).astype(int)


def perform(
    signs: Sequence[Sign], signer: Signer, boundaries: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """T×J×3 angles, from rest to rest. No two performances of a sign are quite alike."""
    rig = load_rig()
    frames = boundaries[-1] + boundaries[0]
    moments = (1 - _STROKE_SHARE) / 2 + _STROKE_SHARE * STROKE
    strokes = boundaries[:-1, None] + np.diff(boundaries)[:, None] * moments
    times = np.concatenate([[0], strokes.ravel(), [frames]])

    keys = np.tile(rig.relaxed, (len(times), 1, 1))
    right, left = zip(*(_hands(sign, signer, rng) for sign in signs), strict=True)
    for side, hands in (('right', right), ('left', left)):
        targets = np.concatenate([[_AT_EASE], *(target for target, _ in hands), [_AT_EASE]])
        targets[:, 0] += rig.joints.shaped(signer.shape)[rig.joint('neck')]
        shoulder, thumb = rig.joint(f'{side}_shoulder'), rig.joint(f'{side}_thumb1')
        keys[:, shoulder:thumb] = reach(rig, signer.shape, *targets.transpose(1, 0, 2))
        for index, (_, handshape) in enumerate(hands):
            if handshape:
                stroke = slice(1 + index * len(STROKE), 1 + (index + 1) * len(STROKE))
                keys[stroke, thumb : thumb + 15] = RIG_HANDSHAPES[handshape]

    angles = PchipInterpolator(times, keys)(np.arange(frames) + 0.5)
    trunk = rig.joint('head') + 1
    angles[:, :trunk] += _sway(np.arange(frames) / np.diff(boundaries).mean(), trunk, rng)
    return angles


def _hands(sign: Sign, signer: Signer, rng: np.random.Generator) -> list[tuple[np.ndarray, str]]:
    """For the right hand and then the left: its targets through the stroke, and its shape."""
    moving = np.empty((len(STROKE), 3, 3))
    place = LOCATIONS[sign.location] + signer.accent + rng.normal(0, 0.008, 3)
    moving[:, 0] = place + MOVEMENTS[sign.movement] * signer.vigour * rng.uniform(0.9, 1.1)
    moving[:, 1:] = ORIENTATIONS[sign.orientation] + rng.normal(0, 0.06, (2, 3))
    if sign.hands == 'both':
        moving[:, 0, 0] += max(_MIDLINE_GAP[sign.orientation] - moving[:, 0, 0].min(), 0)
        return [(moving, sign.handshape)] * 2
    still, handshape = (_AS_BASE, 'flat') if sign.hands == 'base' else (_AT_EASE, '')
    return [(moving, sign.handshape), (np.broadcast_to(still, moving.shape), handshape)]


def _sway(signs_elapsed: np.ndarray, joints: int, rng: np.random.Generator) -> np.ndarray:
    """T×joints×3 angles of a slow drift in the trunk and the head."""
    size = np.array([0.008, 0.012, 0.012, 0.03, 0.04])[:, None] * (1, 2, 0.7)
    pace, phase = rng.uniform(0.4, 1.6, (joints, 3)), rng.uniform(0, 2 * np.pi, (joints, 3))
    return size * np.sin(signs_elapsed[:, None, None] * pace + phase)


def reach(
    rig: Rig, shape: np.ndarray, palms: np.ndarray, fingers: np.ndarray, facings: np.ndarray
) -> np.ndarray:
    """Two-bone inverse kinematics: the arm angles that put a hand in a given place.

    Returns N×4×3 angles of the left shoulder, elbow, forearm and wrist. They mirror on the right.
    Each input is N×3: the middle of the palm, where the fingers point and where the palm faces.
    For a target out of reach, the hand comes as close as it can.
    """
    arm = slice(rig.joint('left_shoulder'), rig.joint('left_wrist') + 1)
    shoulder, elbow, _, wrist = rig.joints.shaped(shape)[arm]
    axes = rig.axes[arm].astype(float)
    rest_upper, rest_lower = elbow - shoulder, wrist - elbow
    upper_length, lower_length = np.linalg.norm([rest_upper, rest_lower], axis=1)

    fingers = _unit(fingers)
    to_wrist = palms - _WRIST_TO_PALM * fingers - shoulder
    span = np.linalg.norm(to_wrist, axis=1, keepdims=True)
    span = np.clip(span, 0.12, 0.98 * (upper_length + lower_length))
    along = (upper_length**2 - lower_length**2 + span**2) / (2 * span)
    # The elbow swings to lie behind the fingers, which spares the wrist.
    plane = _frame(to_wrist, _ELBOW_AT_EASE - 0.35 * fingers)
    upper = along * plane[..., 0] + np.sqrt(upper_length**2 - along**2) * plane[..., 1]
    lower = span * plane[..., 0] - upper

    at_shoulder = _turn(_frame(rest_upper, rest_lower), _frame(upper, lower))
    bend = _angle(upper, lower) - _angle(rest_upper, rest_lower)
    forearm = at_shoulder * Rotation.from_rotvec(bend[:, None] * axes[1, 0])
    rest_hand = _frame(axes[3, 2], np.cross(axes[3, 0], axes[3, 2]))
    hand = forearm.inv() * _turn(rest_hand, _frame(fingers, facings))
    quaternions = hand.as_quat(canonical=True)
    twist = 2 * np.arctan2(quaternions[:, :3] @ axes[2, 2], quaternions[:, 3])
    at_wrist = Rotation.from_rotvec(-twist[:, None] * axes[2, 2]) * hand

    angles = np.zeros((len(palms), 4, 3))
    angles[:, 0] = at_shoulder.as_rotvec() @ axes[0].T
    angles[:, 1, 0], angles[:, 2, 2] = bend, twist
    angles[:, 3] = at_wrist.as_rotvec() @ axes[3].T
    return np.clip(angles, rig.limits[arm, :, 0], rig.limits[arm, :, 1])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.arccos((_unit(first) * _unit(second)).sum(axis=-1))


def _frame(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Orthonormal columns: along ``first``, toward ``second``, and across both."""
    along, across = _unit(first), _unit(np.cross(first, second))
    return np.stack([along, np.cross(across, along), across], axis=-1)


def _turn(start: np.ndarray, end: np.ndarray) -> Rotation:
    return Rotation.from_matrix(end @ start.T)
