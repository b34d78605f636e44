"""What a camera and an estimator make of a performance."""

from typing import NamedTuple

import numpy as np

from mmslr.generated.endless import handshapes, inventory
from mmslr.generated.endless.chance import Random, between, drift, happens, noise, where
from mmslr.generated.endless.hand import ANGLES, FINGERS, PALM, SHAPE, WRIST, hand_points, turn

_LEFT_HANDED_SHARE = 0.12
_BODY_SHARE = 0.4
_FLAT_SHARE = 0.12
_MIRROR = np.array([-1, 1, 1], np.float32)
_MIDDLE_KNUCKLE = 9


class Filmed(NamedTuple):
    """Keypoints with x to the right, y down and z away. A clip in 2D has a z of zero."""

    hands: np.ndarray  # B×T×2×21×3: left and right where there is a trunk, else in any order
    seen: np.ndarray  # B×T×2
    trunk: np.ndarray  # B×3×3: the nose and the left and right shoulder, or zeros


def film(random: Random, poses: np.ndarray) -> Filmed:
    """From the B×T×2×27 poses of the strong and the weak hand."""
    count = len(poses)
    has_body = happens(random, _BODY_SHARE, count)
    is_flat = happens(random, _FLAT_SHARE, count)
    # The 3D body is turned to face the camera, which may have stood anywhere.
    is_fitted = has_body & ~is_flat & happens(random, 0.85, count)
    yaw = between(random, -1.4, 1.4, count) * (is_fitted & happens(random, 0.5, count))

    hands, trunk = _stage(random, _misread(random, poses, yaw))
    sight = np.stack([np.sin(yaw), 0 * yaw, np.cos(yaw)], axis=1)
    seen = _find_hands(random, hands[:, :, :, _MIDDLE_KNUCKLE], sight, has_body)
    depth_error = noise(random, 0.035, count, 1, 1) + noise(random, 0.025, count, 1, 2)
    depth_error = depth_error + 0.02 * drift(random, count, hands.shape[1], 2, knots=9)
    hands += (where(has_body, depth_error, 0)[..., None] * sight[:, None, None])[:, :, :, None]

    angles = noise(random, (0.13, 0.16, 0.05), count, 1, 3)
    angles[:, 0, 1] += noise(random, 0.12, count) * yaw - 0.15 * yaw
    camera = turn(np.eye(3, dtype=np.float32), angles)
    hands, trunk = (hands.reshape(count, -1, 3) @ camera).reshape(hands.shape), trunk @ camera
    rows = np.flatnonzero(~is_fitted)
    if len(rows):
        hands[rows], trunk[rows] = _project(random, hands[rows], trunk[rows], has_body[rows])
    hands[is_flat, ..., 2] = trunk[is_flat, :, 2] = 0
    _confuse_hands(random, hands, seen, ~has_body)
    hands[~seen] = trunk[~has_body] = 0
    return Filmed(hands, seen, trunk)


def _misread(random: Random, poses: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """An estimator errs by whole plausible hands, and worse for some frames at a time."""
    count, frames = poses.shape[:2]
    poses = poses.copy()
    trouble = between(random, 0.3, 1.3, count, 1, 1) + 0.5 * np.abs(yaw)[:, None, None]
    trouble = (trouble * np.exp(0.5 * drift(random, count, frames, 2, knots=9)))[..., None]
    guess = handshapes.HANDSHAPES[random.integers(len(handshapes.HANDSHAPES), size=(count, 1, 2))]
    poses[..., SHAPE] += np.minimum(0.09 * trouble**2, 0.8) * (guess - poses[..., SHAPE])
    poses[..., SHAPE] += 0.07 * trouble * drift(random, count, frames, 2, ANGLES, knots=13)
    for axis, deviation in ((WRIST, 0.003), (FINGERS, 0.06), (PALM, 0.12)):
        poses[..., axis] += trouble * noise(random, deviation, count, frames, 2, 3)
    return poses


def _stage(random: Random, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left and the right hand and the trunk of signers of any build, facing the camera."""
    count = len(poses)
    is_left_handed = happens(random, _LEFT_HANDED_SHARE, count)
    build = np.exp(noise(random, (0.08, 0.09, 0.07), count, 3))
    hands = hand_points(where(is_left_handed, poses, poses[:, :, ::-1]), build)
    hands[:, :, 1, :, 0] *= -1
    trunk = np.stack([inventory.NOSE, inventory.SHOULDER, inventory.SHOULDER * _MIRROR])
    trunk = trunk + noise(random, (0.012, 0.012, 0.02), count, 3, 3)
    trunk[:, 1:, 0] *= np.exp(noise(random, 0.08, count, 1))
    trunk[:, 1:, 1] += noise(random, 0.02, count, 1)
    return hands, trunk


def _find_hands(
    random: Random, centres: np.ndarray, sight: np.ndarray, has_body: np.ndarray
) -> np.ndarray:
    """B×T×2. A hand is lost below the picture, behind the other or the body, and when blurred."""
    count, frames = centres.shape[:2]
    heights = centres[..., 1]
    # Nobody frames a clip so that the sign is out of it.
    edge = np.maximum(between(random, 0.2, 0.5, count), np.median(heights.min(2), axis=1) + 0.1)
    edge += happens(random, np.where(has_body, 0.35, 0.08), count)

    apart = centres[:, :, 0] - centres[:, :, 1]
    depth = np.einsum('btc,bc->bt', apart, sight)
    gap = np.linalg.norm(apart - depth[..., None] * sight[:, None], axis=2)
    is_behind = np.stack([depth, -depth], axis=2) + noise(random, 0.04, count, 1, 2) > 0
    hidden = is_behind * np.exp(-((gap[..., None] / 0.1) ** 2))
    speed = np.linalg.norm(np.gradient(centres[..., :2], axis=1), axis=3)
    is_far = np.stack([sight[:, 0], -sight[:, 0]], axis=1)[:, None].clip(0)
    risk = between(random, 0, 2.2, count, 1, 1) * (hidden + 4 * speed) + 0.5 * is_far
    luck = drift(random, count, frames, 2, knots=9) + noise(random, 0.5, count, frames, 2)
    return (heights < edge[:, None, None]) & (luck + 1.4 * risk < 2.6)


def _project(
    random: Random, hands: np.ndarray, trunk: np.ndarray, has_body: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As fractions of a picture of any shape, with a z that is shallow, biased and noisy."""
    count = len(hands)
    distance = 0.8 * np.exp(between(random, 0, 1.3, count, 1, 1, 1))
    wrist_depth = hands[..., :1, 2].copy()
    hands *= (distance / np.maximum(distance + wrist_depth, 0.3))[..., None]
    depth = hands[..., 2] - hands[..., :1, 2]
    # MediaPipe leans every hand toward the camera.
    reach = np.hypot(hands[..., 0] - hands[..., :1, 0], hands[..., 1] - hands[..., :1, 1])
    depth -= reach * between(random, 0, 0.4, count, 1, 1, 1)
    depth *= np.exp(noise(random, 0.3, count, 1, 1, 1) - 0.35)
    body_depth = wrist_depth * between(random, 0.5, 2.5, count, 1, 1, 1)
    hands[..., 2] = depth + where(has_body, body_depth, 0)
    hands[..., 1:, :] += noise(random, 0.0018, *hands.shape[:3], 20, 3)

    aspect = random.choice([16 / 9, 4 / 3, 1, 9 / 16], count, p=[0.42, 0.3, 0.24, 0.04])
    scale = np.stack([1 / aspect, np.ones(count), 1 / aspect], axis=1).astype(np.float32)[:, None]
    scaled = hands.reshape(count, -1, 3) @ (scale * np.eye(3, dtype=np.float32))
    return scaled.reshape(hands.shape), trunk * scale


def _confuse_hands(random: Random, hands: np.ndarray, seen: np.ndarray, alone: np.ndarray) -> None:
    """With no body, hands are listed in the order that they were found in."""
    swaps = happens(random, 0.15, *seen.shape[:2]).cumsum(axis=1) % 2 == 1
    swaps = (swaps ^ happens(random, 0.5, len(seen), 1)) & alone[:, None]
    for array in (hands, seen):
        array[swaps] = array[swaps][:, ::-1]
