"""From true poses to landmarks, with the camera angles and the errors of a real estimator."""

import numpy as np
from numpy.random import Generator

from mmslr.generated import handshapes
from mmslr.generated.endless import inventory
from mmslr.generated.endless.hand import (
    ANGLES,
    FINGERS,
    PALM,
    SHAPE,
    WRIST,
    hand_points,
    turn,
    unit,
)
from mmslr.generated.endless.signs import between, drift, happens, noise, where
from mmslr.structures.sign_landmarks import BODY, ELBOWS, HANDS, NOSE, WRISTS

_LEFT_HANDED_SHARE = 0.12
_SIDES = np.array([(1, 1, 1), (-1, 1, 1)], np.float32)
_ARM_BONE = 0.27
_MIDDLE_KNUCKLE = 9
# Where an estimator expects a left wrist, when it cannot tell its depth.
_USUAL_WRIST = np.array((0.12, 0.1, -0.3), np.float32)


def film(rng: Generator, poses: np.ndarray, has_body: np.ndarray) -> np.ndarray:
    """The B×T×49×4 landmarks of B×T×2×27 poses. Some clips show the hands alone."""
    count, frames = poses.shape[:2]
    is_flat = happens(rng, np.where(has_body, 0.27, 0.08), count)
    has_body_depth = has_body & ~is_flat & happens(rng, 0.88, count)
    # With no depth or no body, nothing says where the camera stands, so the yaw is smaller.
    yaw = between(rng, -1, 1, count) * np.where(has_body_depth, 1.5, 0.8)
    yaw = (yaw * happens(rng, np.where(has_body_depth, 0.5, 0.12), count)).astype(np.float32)
    sight = np.stack([np.sin(yaw), 0 * yaw, np.cos(yaw)], axis=1)

    hands, body = _place_signers(rng, _add_hand_errors(rng, poses, yaw))
    seen, has_arm = _find_hands(rng, hands[:, :, :, _MIDDLE_KNUCKLE], body, sight, has_body)
    _add_arm_errors(rng, hands, body, seen, sight, has_body)

    axes = turn(np.eye(3, dtype=np.float32), -yaw[:, None, None] * np.array([0, 1, 0], np.float32))
    axes = axes @ turn(np.eye(3, dtype=np.float32), noise(rng, (0.14, 0.15, 0.05), count, 1, 3))
    points = np.concatenate([body, hands.reshape(count, frames, 42, 3)], axis=2)
    points = (points.reshape(count, -1, 3) @ axes).reshape(points.shape)
    _project(rng, points, has_body, has_body_depth)
    points[is_flat, ..., 2] = points[~has_body_depth, :, BODY, 2] = 0

    found = np.ones((*points.shape[:3], 1), np.float32)
    found[:, :, HANDS, 0] = seen.repeat(21, axis=2)
    found[:, :, WRISTS, 0] = has_arm
    found[:, :, ELBOWS, 0] = happens(rng, 0.85, count, 1, 2)
    found[~has_body, :, BODY] = 0
    return np.concatenate([points * found, found], axis=3)


def _add_hand_errors(rng: Generator, poses: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """An estimator's wrong hands are still plausible hands, and its errors come in bursts."""
    count, frames = poses.shape[:2]
    poses = poses.copy()
    severity = between(rng, 0.15, 1.15, count, 1, 1) + 0.3 * np.abs(yaw)[:, None, None]
    severity = severity * np.exp(0.5 * drift(rng, count, frames, 2, period=3))
    severity = np.where(happens(rng, 0.015, count, frames, 2), 3, severity)[..., None]
    guess = handshapes.HANDSHAPES[rng.integers(len(handshapes.HANDSHAPES), size=(count, 1, 2))]
    poses[..., SHAPE] += np.minimum(0.09 * severity**2, 0.8) * (guess - poses[..., SHAPE])
    poses[..., SHAPE] += 0.07 * severity * drift(rng, count, frames, 2, ANGLES, period=2)
    for axis, deviation in ((WRIST, 0.003), (FINGERS, 0.06), (PALM, 0.12)):
        poses[..., axis] += severity * noise(rng, deviation, count, frames, 2, 3)
    return poses


def _place_signers(rng: Generator, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The B×T×2×21×3 hands and the B×T×7×3 body of signers of any build, facing the camera."""
    count, frames = poses.shape[:2]
    is_left_handed = happens(rng, _LEFT_HANDED_SHARE, count)
    build = np.exp(noise(rng, (0.08, 0.09, 0.07), count, 3))
    hands = hand_points(where(is_left_handed, poses, poses[:, :, ::-1]), build)
    hands += noise(rng, 0.0015, count, 1, 1, 21, 3)

    shoulders = inventory.SHOULDER + noise(rng, (0.01, 0.01, 0.015), count, 1, 2, 3)
    shoulders[..., 0] *= np.exp(noise(rng, 0.09, count, 1, 1))
    shoulders[..., 1] += 0.015 + noise(rng, 0.025, count, 1, 1)
    shoulders = (
        shoulders
        + drift(rng, count, frames, 2, 3, period=6) * np.array([4, 4, 12], np.float32) / 1e3
    )
    wrists = hands[:, :, :, 0]
    arms = [shoulders, _place_elbows(rng, shoulders, wrists), wrists]
    nose = inventory.NOSE + noise(rng, (0.015, 0.015, 0.02), count, 1, 1, 3)
    nose = nose + 0.008 * drift(rng, count, frames, 1, 3, period=6)
    hands = hands * _SIDES[:, None]
    return hands, np.concatenate([nose, *(pair * _SIDES for pair in arms)], axis=2)


def _place_elbows(rng: Generator, shoulders: np.ndarray, wrists: np.ndarray) -> np.ndarray:
    """Elbows that hang down and a little outward, for arms with two bones of equal length."""
    count, frames = wrists.shape[:2]
    reach = wrists - shoulders
    bone = _ARM_BONE * np.exp(noise(rng, 0.07, count, 1, 1, 1))
    bend = np.sqrt(np.maximum(bone**2 - (reach**2).sum(axis=3, keepdims=True) / 4, 0))
    hanging = np.array([0.6, 1, 0.15], np.float32) + noise(rng, 0.25, count, 1, 1, 3)
    hanging = hanging + 0.15 * drift(rng, count, frames, 2, 3, period=8)
    along = unit(reach)
    outward = unit(hanging - along * (hanging * along).sum(axis=3, keepdims=True))
    return shoulders + reach / 2 + bend * outward


def _find_hands(
    rng: Generator, centres: np.ndarray, body: np.ndarray, sight: np.ndarray, has_body: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """B×T×2 flags for the hands that are found, and for the wrists of the arms.

    A hand is lost below the picture, behind the other or the body, at the face, and when blurred.
    """
    count, frames = centres.shape[:2]
    heights = centres[..., 1]
    # Nobody frames a clip so that the sign is out of it.
    edge = np.maximum(between(rng, 0.2, 0.5, count), np.median(heights.min(2), axis=1) + 0.1)
    edge += happens(rng, np.where(has_body, 0.35, 0.08), count)
    in_picture = heights < edge[:, None, None]

    apart = centres[:, :, 0] - centres[:, :, 1]
    depth = np.einsum('btc,bc->bt', apart, sight)
    gap = np.linalg.norm(apart - depth[..., None] * sight[:, None], axis=2)
    is_behind = np.stack([depth, -depth], axis=2) + noise(rng, 0.04, count, 1, 2) > 0
    hidden = is_behind * np.exp(-((gap[..., None] / 0.1) ** 2))
    from_nose = np.linalg.norm((centres - body[:, :, NOSE, None])[..., :2], axis=3)
    hidden += 0.6 * np.exp(-((from_nose / 0.12) ** 2))
    steps = np.diff(centres[..., :2], axis=1, prepend=centres[:, :1, :, :2])
    is_far = np.stack([sight[:, 0], -sight[:, 0]], axis=1)[:, None].clip(0)
    blurred = between(rng, 1, 8, count, 1, 1) * np.linalg.norm(steps, axis=3)
    risk = between(rng, 0, 1.9, count, 1, 1) * (hidden + blurred)
    jitter = drift(rng, count, frames, 2, period=3) + noise(rng, 0.5, count, frames, 2)
    seen = in_picture & (jitter + 1.4 * risk + 0.7 * is_far < 2.7)
    has_arm = in_picture & (jitter + 1.5 * is_far < 2.5)
    return seen, seen | has_arm


def _add_arm_errors(
    rng: Generator,
    hands: np.ndarray,
    body: np.ndarray,
    seen: np.ndarray,
    sight: np.ndarray,
    has_body: np.ndarray,
) -> None:
    """An arm's points are rougher than a hand's, and their depth is largely a guess."""
    count, frames = seen.shape[:2]
    sight = sight[:, None, None]
    toward_usual = ((_USUAL_WRIST * _SIDES - body[:, :, WRISTS]) * sight).sum(3, keepdims=True)
    error = between(rng, 0, 0.6, count, 1, 1, 1) * toward_usual
    error += between(rng, -0.17, 0.03, count, 1, 1, 1) + noise(rng, 0.025, count, 1, 2, 1)
    wander = drift(rng, count, frames, 2, 1, period=3) + noise(rng, 0.5, count, frames, 2, 1)
    error = where(has_body, error + between(rng, 0.01, 0.04, count, 1, 1, 1) * wander, 0) * sight
    hands += error[:, :, :, None]
    body[:, :, WRISTS] += error + 0.015 * ~seen[..., None] * noise(rng, 1, count, frames, 2, 3)
    body[:, :, ELBOWS] += 0.1 * error + 0.012 * drift(rng, count, frames, 2, 3, period=2)


def _project(
    rng: Generator, points: np.ndarray, has_body: np.ndarray, has_body_depth: np.ndarray
) -> None:
    """Apply perspective in place, and make each hand's z shallow, biased and noisy."""
    count, frames = points.shape[:2]
    hands = points[:, :, HANDS].reshape(count, frames, 2, 21, 3).copy()
    distance = 0.9 * np.exp(between(rng, 0, 1.3, count, 1, 1, 1))
    points[..., :2] *= distance / np.maximum(distance + points[..., 2:], 0.3)
    wrist_depth = hands[..., :1, 2].copy()
    hands *= (distance / np.maximum(distance + wrist_depth, 0.3))[..., None]

    depth = hands[..., 2] - hands[..., :1, 2]
    # A left palm and a right back have one outline, and opposite depths.
    depth *= np.where(drift(rng, count, frames, 2, 1, period=3) > 2.1, -1, 1)
    gain = where(has_body, noise(rng, 0.3, count) - 0.55, noise(rng, 0.5, count) - 0.9)
    # MediaPipe leans every hand toward the camera.
    reach = np.hypot(hands[..., 0] - hands[..., :1, 0], hands[..., 1] - hands[..., :1, 1])
    lean = reach * between(rng, 0.05, 0.35, count, 1, 1, 1)
    hands[..., 2] = depth * np.exp(gain)[:, None, None, None] - lean
    hands[..., 2] += where(has_body_depth, wrist_depth, 0)
    hands[..., 1:, :] += noise(rng, (0.0015, 0.0015, 0.0008), count, frames, 2, 20, 3)
    points[:, :, HANDS] = hands.reshape(count, frames, 42, 3)

    # Some files give fractions of the picture's width and height, and do not say its shape.
    aspect = rng.choice([16 / 9, 4 / 3, 1, 9 / 16], count, p=[0.42, 0.3, 0.24, 0.04])
    aspect = np.where(happens(rng, np.where(has_body, 0.1, 0.85), count), aspect, 1)
    points[..., ::2] /= aspect[:, None, None, None].astype(np.float32)
