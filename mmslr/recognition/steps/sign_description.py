"""The input of ``SignEncoder``: one sign as a fixed number of frames. T is the clip's frames.

Older files of enrolled signs name this step. New ones use ``SelectLandmarks``.
"""

from typing import Any

import numpy as np
from numba import njit

from mmslr.recognition.steps import Step
from mmslr.recognition.steps.hand_tracks import (
    LEFT,
    RIGHT,
    distance,
    fill_gaps,
    measure_hands,
    palm_normal,
    sort_hands,
)
from mmslr.safety import InputError
from mmslr.structures import Layout
from mmslr.structures.layouts import SHOULDERS, find_skeleton

_kernel = njit(cache=True, error_model='numpy')

# Where each group of a hand's features starts.
_JOINTS, _NORMAL, _PLACE, _MOTION, _FROM_OTHER, _ON_BODY, _FROM_NOSE = 0, 60, 63, 66, 69, 75, 78
_GAPS, _SIZE, _PRESENT, _SEEN, _HAS_BODY, _HAS_DEPTH = 81, 89, 90, 91, 92, 93
FEATURES = 94

# Between the thumb and each fingertip, and between neighbouring fingertips.
_GAP_JOINTS = ((4, 8), (4, 12), (4, 16), (4, 20), (8, 12), (12, 16), (16, 20), (4, 5))
_INDEX_TIP = 8
# A palm this many shoulder widths below the shoulders is at rest.
_REST_LINE = 0.95
# Estimators give a hand's z in no fixed unit, so its spread is set to this share of x and y's.
_DEPTH_SHARE = 0.45
# The left hand counts as the strong one if it does this many times as much as the right.
_LEFT_HANDED = 1.3

_NOSE = 0
# The confidence from which a hand counts. A fit also places the hands that nobody saw.
_FOUND = 0.3
_MOST_FRAMES = 256


class DescribeSign(Step):
    """Describes a sign by the shape, place and motion of its hands, in a fixed number of frames.

    It leaves out rest, fills in lost frames, and mirrors a left-handed signer. Places are measured
    from the shoulders and the nose where the layout has them. A clip with no hand gives zeros.

    Needs ``layout`` and ``visible``. Changes ``keypoint`` to ``frames``×2×F, for the strong and
    the weak hand, and ``positions`` to as many, evenly spread. Changes ``hands_up``. Removes
    ``visible``.

    Args:
        frames: How many frames describe a sign.
    """

    def __init__(self, frames: int = 16) -> None:
        if not 2 <= frames <= _MOST_FRAMES:
            raise InputError(f'DescribeSign takes 2 to {_MOST_FRAMES} frames, not {frames}.')
        self.frames = frames

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        parts = _hands_and_trunk(results['keypoint'], results.pop('visible'), results['layout'])
        results['keypoint'] = _describe_sign(*parts, self.frames)
        results['hands_up'] = np.full(self.frames, results['keypoint'].any())
        if 'positions' in results:
            spread = np.linspace(0, len(results['positions']) - 1, self.frames)
            results['positions'] = results['positions'][spread.round().astype(int)]
        return results


def _hands_and_trunk(
    points: np.ndarray, visible: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    skeleton, axes = find_skeleton(layout), layout.dimensions
    if not (joints := skeleton.joints_of('hand')):
        raise InputError(
            f'the sign encoder reads hands, and the layout {layout} has none that mmslr knows. '
            'Use hands42, wholebody133, or the points of Holistic or OpenPose.'
        )
    hands = np.zeros((len(points), 2, 21, 3), np.float32)
    hands[..., :axes] = points[:, joints, :axes]
    found = visible[:, joints]
    seen = found.mean(axis=2) > 0.7
    if layout.has_confidence:
        seen &= points[:, joints, -1].mean(axis=2) >= _FOUND
    # A few lost joints would otherwise lie in the corner of the picture.
    for frame, side in np.argwhere(seen & ~found.all(axis=2)):
        hand, has = hands[frame, side], found[frame, side]
        hand[~has] = hand[has].mean(axis=0)

    trunk, marks = np.zeros((3, 3), np.float32), [_NOSE, *SHOULDERS]
    if skeleton.joints_of('body') and (whole := visible[:, marks].all(axis=1)).any():
        trunk[:, :axes] = np.median(points[:, marks, :axes][whole], axis=0)
    return hands, np.ascontiguousarray(seen), trunk


@_kernel
def _describe_sign(
    hands: np.ndarray, seen: np.ndarray, trunk: np.ndarray, frames: int
) -> np.ndarray:
    """``frames``×2×``FEATURES``: the strong hand as a right one, and the weak one mirrored.

    Args:
        hands: T×2×21×3 float32, with a z of zero in 2D. With a trunk, the left hand is first.
        seen: T×2.
        trunk: 3×3: the nose and both shoulders, or zeros.
    """
    hands, seen, trunk = hands.copy(), seen.copy(), trunk.copy()
    features = np.zeros((frames, 2, FEATURES), np.float32)
    width = distance(trunk[1], trunk[2])
    centres, sizes = measure_hands(hands, seen)
    seen &= sizes > 0
    if width > 0:
        seen &= centres[:, :, 1] < (trunk[1, 1] + trunk[2, 1]) / 2 + _REST_LINE * width
    if not seen.any():
        return features

    has_depth = _rescale_depth(hands, seen, width == 0)
    if width == 0:
        sort_hands(hands, seen)
    present = fill_gaps(hands, seen)
    centres, sizes = measure_hands(hands, present)
    size = sizes.sum() / present.sum()
    steps = _step_lengths(hands, present) / size
    activity = _activity(steps, centres[:, :, 1] / size, present)
    strong = LEFT if activity[LEFT] > _LEFT_HANDED * activity[RIGHT] else RIGHT

    hands, present, seen = _resample(hands, present, seen, _choose_moments(steps, present, frames))
    if present.any():
        _fill_features(features, hands, present, trunk, size, strong)
    for slot, side in enumerate((strong, 1 - strong)):
        features[:, slot, _PRESENT], features[:, slot, _SEEN] = present[:, side], seen[:, side]
    features[:, :, _HAS_BODY], features[:, :, _HAS_DEPTH] = width > 0, has_depth
    return features


@_kernel
def _rescale_depth(hands: np.ndarray, seen: np.ndarray, is_alone: bool) -> bool:
    """Returns whether there is any depth. Hands with no body keep it only within themselves."""
    flat = deep = 0.0
    for frame, side in np.ndindex(seen.shape):
        if seen[frame, side]:
            hand = hands[frame, side]
            for joint in range(1, 21):
                flat += (hand[joint, 0] - hand[0, 0]) ** 2 + (hand[joint, 1] - hand[0, 1]) ** 2
                deep += (hand[joint, 2] - hand[0, 2]) ** 2
    if is_alone:
        scale = _DEPTH_SHARE * np.sqrt(flat / deep) if deep and flat else 1.0
        for frame, side in np.ndindex(seen.shape):
            hand = hands[frame, side]
            for joint in range(20, -1, -1):
                hand[joint, 2] = scale * (hand[joint, 2] - hand[0, 2])
    return deep > 0


@_kernel
def _step_lengths(hands: np.ndarray, present: np.ndarray) -> np.ndarray:
    """T×2: how far the wrist and the fingertips have moved since the frame before."""
    steps = np.zeros(present.shape)
    for frame, side in np.ndindex(present.shape):
        if frame and present[frame, side] and present[frame - 1, side]:
            for joint in range(0, 21, 4):
                now, before = hands[frame, side, joint], hands[frame - 1, side, joint]
                steps[frame, side] += np.hypot(now[0] - before[0], now[1] - before[1]) / 6
    return steps


@_kernel
def _activity(steps: np.ndarray, heights: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For each hand: the strong one is there for longer, moves more, and is higher."""
    activity = np.zeros(2)
    for frame, side in np.ndindex(present.shape):
        if present[frame, side]:
            activity[side] += 0.1 + min(float(steps[frame, side]), 0.5)
            if present[frame, 1 - side]:
                higher_by = heights[frame, 1 - side] - heights[frame, side]
                activity[side] += 0.1 * min(max(higher_by, 0), 2)
    return activity


@_kernel
def _choose_moments(steps: np.ndarray, present: np.ndarray, frames: int) -> np.ndarray:
    """Fractional frames over the span with a hand. A long hold gets fewer than its share."""
    span = np.flatnonzero(present[:, 0] | present[:, 1])
    pace = 0.1 + np.minimum(np.maximum(steps[span, 0], steps[span, 1]), 0.2)
    clock = np.cumsum(pace)
    return np.interp(np.linspace(clock[0], clock[-1], frames), clock, span.astype(np.float64))


@_kernel
def _resample(
    hands: np.ndarray, present: np.ndarray, seen: np.ndarray, moments: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nearest = np.rint(moments).astype(np.int64)
    chosen = hands[nearest]
    for number, side in np.ndindex((len(moments), 2)):
        before = int(moments[number])
        after, share = min(before + 1, len(hands) - 1), moments[number] - before
        if present[before, side] and present[after, side]:
            for joint, axis in np.ndindex((21, 3)):
                start, end = hands[before, side, joint, axis], hands[after, side, joint, axis]
                chosen[number, side, joint, axis] = start + share * (end - start)
    return chosen, present[nearest], seen[nearest]


@_kernel
def _fill_features(
    features: np.ndarray,
    hands: np.ndarray,
    present: np.ndarray,
    trunk: np.ndarray,
    size: float,
    strong: int,
) -> None:
    centres, sizes = measure_hands(hands, present)
    middle = centres[:, strong].sum(axis=0) / max(present[:, strong].sum(), 1)
    width = distance(trunk[1], trunk[2])
    for frame, side in np.ndindex(present.shape):
        if not present[frame, side]:
            continue
        row, hand = features[frame, int(side != strong)], hands[frame, side]
        centre, own_size = centres[frame, side], max(float(sizes[frame, side]), 0.1 * size)
        normal, other = palm_normal(hand), hands[frame, 1 - side]
        before = frame - 1 if frame and present[frame - 1, side] else frame
        for axis in range(3):
            # Every hand is described as a right one.
            sign = -1 if axis == 0 and side == LEFT else 1
            for joint in range(1, 21):
                # A bone's vector tells more about the handshape than a joint's position does.
                parent, gain = (0, 1.5) if joint % 4 == 1 else (joint - 1, 4.0)
                bone = (hand[joint, axis] - hand[parent, axis]) / own_size
                row[_JOINTS + 3 * joint - 3 + axis] = gain * sign * bone
            facing = -sign if side == LEFT else sign
            row[_NORMAL + axis] = 3 * facing * normal[axis] / own_size**2
            row[_PLACE + axis] = _squash(sign * (centre[axis] - middle[axis]) / size)
            moved = (centre[axis] - centres[before, side, axis]) / size
            row[_MOTION + axis] = _squash(4 * sign * moved)
            if present[frame, 1 - side]:
                apart = centre[axis] - centres[frame, 1 - side, axis]
                tips = hand[_INDEX_TIP, axis] - other[_INDEX_TIP, axis]
                row[_FROM_OTHER + axis] = _squash(sign * apart / size)
                row[_FROM_OTHER + 3 + axis] = _squash(sign * tips / size)
            if width > 0:
                on_body = centre[axis] - (trunk[1, axis] + trunk[2, axis]) / 2
                row[_ON_BODY + axis] = _squash(3 * sign * on_body / width)
                from_nose = hand[_INDEX_TIP, axis] - trunk[0, axis]
                row[_FROM_NOSE + axis] = _squash(4 * sign * from_nose / width)
        for number, (one, another) in enumerate(_GAP_JOINTS):
            row[_GAPS + number] = 2 * distance(hand[one], hand[another]) / own_size - 1
        row[_SIZE] = 3 * np.log(own_size / size)


@_kernel
def _squash(value: float) -> float:
    """Small distances keep their detail, and a wild one stays in bounds."""
    return 1.5 * np.arcsinh(value)
