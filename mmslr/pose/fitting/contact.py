"""Touch, which carries meaning in signing and which one picture cannot show.

A hand never passes through the body or the other hand. Where the picture shows it resting on the
face or on the other hand, and the other evidence puts it near, it is drawn into contact.
"""

from functools import cache

import numba
import numpy as np
from scipy.ndimage import gaussian_filter1d

from mmslr.body import Points, Rig
from mmslr.body.landmarks import ELBOWS, HIPS, NOSE, SHOULDERS, WRISTS
from mmslr.body.normals import vertex_normals
from mmslr.pose.fitting.terms import AWAY, HAND_POINTS, KNUCKLES, Rows

_FLESH = 0.009  # metres from a finger's landmark to its skin
_FACE_SPACING, _TRUNK_SPACING = 0.012, 0.03
_SOLID = 1 / 0.006**2
_WIDEST_FRONTAL_YAW = np.radians(48)
_RESTING_SPEED = 0.35  # metres/s
# Half the trunk's width and depth, and how far its middle lies in front of the hips and shoulders.
_TRUNK_RADII, _TRUNK_FORWARD = np.array([0.18, 0.14]), 0.02


@cache
def front_surfaces(rig: Rig) -> tuple[Points, Points]:
    """Evenly spaced points on the front of the head, and on that of the trunk."""
    rest = rig.mesh.rest
    forward = vertex_normals(rest, rig.faces)[:, 2] < 0.2
    head = rig.region('face', 'brows', 'lips', 'hair')
    half_width = rig.joints.rest[rig.joint('left_shoulder'), 0]
    trunk = rig.region('top', 'trousers', 'neck') & (np.abs(rest[:, 0]) < half_width)
    trunk &= rest[:, 1] < 0.2
    surfaces = []
    for part, spacing in ((head, _FACE_SPACING), (trunk, _TRUNK_SPACING)):
        chosen = np.flatnonzero(part & forward)
        chosen = chosen[np.argsort(rest[chosen, 2])]
        _, foremost = np.unique(np.round(rest[chosen, :2] / spacing), axis=0, return_index=True)
        surfaces.append(rig.mesh[chosen[foremost]])
    return surfaces[0], surfaces[1]


def contact_rows(
    points: np.ndarray,
    head: np.ndarray,
    trunk: np.ndarray,
    found: np.ndarray,
    fps: float,
    reach: float,
) -> list[Rows]:
    """``points`` is T×133×3, the two surfaces are T×M×3, and ``found`` (T×2) marks seen hands.

    Contact attracts over about ``reach`` metres.
    """
    hands = points[:, HAND_POINTS]
    # Only a hand that is seen must be in front. Another may be behind the back, and from the side
    # the far hand shows round the body.
    across, _, away = np.abs(points[:, SHOULDERS[0]] - points[:, SHOULDERS[1]]).mean(0)
    in_front = found & (np.arctan2(away, across) < _WIDEST_FRONTAL_YAW)
    to_head, to_trunk = (
        np.where(in_front[..., None], _gaps_to_surface(hands, surface, spacing), np.inf)
        for surface, spacing in ((head, _FACE_SPACING), (trunk, _TRUNK_SPACING))
    )
    on_head = in_front * _resting(points[:, KNUCKLES] - points[:, [NOSE]], fps)
    rows = [
        _closest(to_head, NOSE, on_head, reach),
        _closest(to_trunk, SHOULDERS, np.zeros(found.shape), reach),
    ]
    return [*rows, _between_hands(points, found.min(1), fps, reach)]


def forearm_rows(points: np.ndarray) -> Rows:
    """The forearms stay outside the trunk, which is taken for an elliptical cylinder."""
    hips, neck = (points[:, pair].mean(1, keepdims=True) for pair in (HIPS, SHOULDERS))
    up, across = neck - hips, points[:, SHOULDERS[:1]] - points[:, SHOULDERS[1:]]
    forward = np.cross(across, up)
    axes = np.concatenate([np.cross(up, forward), forward], axis=1)
    axes /= np.linalg.norm(axes, axis=-1, keepdims=True)
    middles = (points[:, ELBOWS] + points[:, WRISTS]) / 2
    offsets = np.concatenate([points[:, ELBOWS + WRISTS], middles, middles], axis=1) - hips
    flat = (offsets @ axes.swapaxes(1, 2) - [0, _TRUNK_FORWARD]) / _TRUNK_RADII
    radius = np.linalg.norm(flat, axis=-1) + 1e-6
    outward = (flat / _TRUNK_RADII / radius[..., None]) @ axes
    slope = np.linalg.norm(outward, axis=-1) + 1e-6
    height = (offsets * up).sum(-1) / np.square(up).sum(-1)
    inside = (radius < 1) & (height > -0.3) & (height < 0.8)
    ends, direction = (ELBOWS + WRISTS) * 2, outward / slope[..., None]
    return Rows.of(ends, HIPS * 4, direction, (radius - 1) / slope, inside / 0.015**2)


def _touch_weight(gap: np.ndarray, likelihood: np.ndarray, reach: float) -> np.ndarray:
    """Full weight where the gap is negative, and otherwise a pull that fades with distance."""
    return _SOLID * np.where(gap < 0, 1, likelihood / (1 + np.square(gap / reach)) ** 2)


def _resting(offset: np.ndarray, fps: float) -> np.ndarray:
    """From 1 for a T×K×3 offset that holds still in the picture, to 0 for one that sweeps past."""
    velocity = gaussian_filter1d(offset[..., :2], max(0.04 * fps, 0.5), 0, order=1, mode='nearest')
    return np.exp(-np.square(fps * np.linalg.norm(velocity, axis=-1) / _RESTING_SPEED))


def _closest(
    gaps: np.ndarray, anchor: int | list[int], likelihood: np.ndarray, reach: float
) -> Rows:
    """One row for the point of each hand that is closest to a surface, from T×2×21 gaps.

    The surface is taken to move with the landmark ``anchor``.
    """
    gap = gaps.min(-1)
    first = HAND_POINTS[[0, 1], gaps.argmin(-1)]
    weight = _touch_weight(gap, likelihood, reach)
    return Rows.of(first, anchor, -AWAY, np.where(np.isfinite(gap), gap, 0), weight)


def _gaps_to_surface(hands: np.ndarray, surface: np.ndarray, spacing: float) -> np.ndarray:
    """T×2×21: how far each point is in front of the surface, or infinity if it is beside it."""
    flat = np.ascontiguousarray(hands.reshape(len(hands), -1, 3))
    return _depth_behind(flat, surface, spacing).reshape(hands.shape[:3]) - hands[..., 2] - _FLESH


@numba.njit(cache=True, nogil=True, error_model='numpy')
def _depth_behind(points: np.ndarray, surface: np.ndarray, spacing: float) -> np.ndarray:
    """The depth of the nearest surface point within ``spacing`` of each point's line of sight."""
    depths = np.full(points.shape[:2], np.inf)
    for frame in range(len(points)):
        for index, (x, y, z) in enumerate(points[frame]):
            across, down, nearest = x / z, y / z, spacing**2
            for other in range(surface.shape[1]):
                depth = surface[frame, other, 2]
                apart = (surface[frame, other, 0] - across * depth) ** 2
                apart += (surface[frame, other, 1] - down * depth) ** 2
                if apart < nearest:
                    nearest, depths[frame, index] = apart, depth
    return depths


def _between_hands(points: np.ndarray, found: np.ndarray, fps: float, reach: float) -> Rows:
    left, right = (points[:, hand] for hand in HAND_POINTS)
    sight = (left + right).mean(1)
    sight /= np.linalg.norm(sight, axis=-1, keepdims=True)
    offsets = (left[:, :, None] - right[:, None]).reshape(len(points), -1, 3)
    behind = np.einsum('tpa,ta->tp', offsets, sight)
    beside = np.square(offsets).sum(-1) - np.square(behind)
    overlap = beside < (3 * _FLESH) ** 2
    # Which hand is in front cannot change while they overlap, so nearby frames decide together.
    order = gaussian_filter1d((behind * overlap).sum(1), 0.15 * fps)
    sign = np.where(order < 0, -1, 1)[:, None]
    clearance = np.sqrt(np.maximum((2 * _FLESH) ** 2 - beside, 0))
    gaps = np.where(overlap, sign * behind - clearance, np.inf)
    gap, pair = gaps.min(1, keepdims=True), gaps.argmin(1, keepdims=True)
    resting = _resting(points[:, KNUCKLES[:1]] - points[:, KNUCKLES[1:]], fps)
    return Rows.of(
        HAND_POINTS[0, pair // 21],
        HAND_POINTS[1, pair % 21],
        (sign * sight)[:, None],
        np.where(np.isfinite(gap), gap, 0),
        _touch_weight(gap, found[:, None] * resting, reach),
    )
