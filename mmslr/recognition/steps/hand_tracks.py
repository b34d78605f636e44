"""From hands as an estimator lists them to a left and a right track with no gaps.

``hands`` is T×2×21×3 and ``seen`` T×2. The functions change both in place.
"""

import numpy as np
from numba import njit

_kernel = njit(cache=True, error_model='numpy')

LEFT, RIGHT = 0, 1
_PALM_POINTS = (0, 5, 9, 17)
# Costs, in palm lengths of travel: of a hand that comes or goes, and of two that are crossed.
_APPEARING, _CROSSED = 1.0, 0.5
# The cost of calling a lone hand the left one, in each frame: most people sign with the right.
_LONE_LEFT = 0.08


@_kernel
def distance(a: np.ndarray, b: np.ndarray) -> float:
    return np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@_kernel
def measure_hands(hands: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The T×2×3 centres of the palms, and the T×2 sizes of the hands, as palm lengths."""
    centres = np.zeros((len(hands), 2, 3), np.float32)
    sizes = np.zeros((len(hands), 2), np.float32)
    for frame, side in np.ndindex(seen.shape):
        if seen[frame, side]:
            hand = hands[frame, side]
            for joint in _PALM_POINTS:
                for axis in range(3):
                    centres[frame, side, axis] += hand[joint, axis] / len(_PALM_POINTS)
            # All bones count, since any one can point at the camera.
            total = 3 * distance(hand[5], hand[17])
            for joint in range(1, 21):
                total += distance(hand[joint], hand[0 if joint % 4 == 1 else joint - 1])
            sizes[frame, side] = total / 11
    return centres, sizes


@_kernel
def palm_normal(hand: np.ndarray) -> tuple[float, float, float]:
    """Out of the palm of a right hand, and out of the back of a left one."""
    ax, ay, az = hand[5, 0] - hand[0, 0], hand[5, 1] - hand[0, 1], hand[5, 2] - hand[0, 2]
    bx, by, bz = hand[17, 0] - hand[0, 0], hand[17, 1] - hand[0, 1], hand[17, 2] - hand[0, 2]
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


@_kernel
def _rightness(hand: np.ndarray, size: float) -> float:
    """From -1 to 1. Fingers and thumb lie on the palm's side, which tells a hand in 3D."""
    x, y, z = palm_normal(hand)
    volume = 0.0
    for tip in (2, 3, 4, 8, 12, 16, 20):
        volume += x * (hand[tip, 0] - hand[0, 0]) + y * (hand[tip, 1] - hand[0, 1])
        volume += z * (hand[tip, 2] - hand[0, 2])
    return np.tanh(1.5 * volume / size**3)


@_kernel
def sort_hands(hands: np.ndarray, seen: np.ndarray) -> None:
    """Put the left hand first, by the cheapest path through each frame's two orders.

    Unlike ``hands_to_swap``, it follows hands that cross, and knows a lone left hand.
    """
    centres, sizes = measure_hands(hands, seen)
    size = sizes.sum() / seen.sum()
    for frame in range(len(hands)):
        if seen[frame, 0] and seen[frame, 1]:
            apart = 0.0
            for joint in range(21):
                apart += distance(hands[frame, 0, joint], hands[frame, 1, joint]) / 21
            # One hand was found twice.
            seen[frame, 1] = apart > 0.3 * size

    frames = np.flatnonzero(seen[:, 0] | seen[:, 1])
    costs, came_from = np.zeros((len(frames), 2)), np.zeros((len(frames), 2), np.int64)
    for step in range(len(frames)):
        frame = frames[step]
        for swap in range(2):
            left, right = swap, 1 - swap
            cost = 0.0
            for slot, sign in ((left, 0.3), (right, -0.3)):
                if seen[frame, slot]:
                    cost += sign * _rightness(hands[frame, slot], sizes[frame, slot])
            if seen[frame, left] and seen[frame, right]:
                across = (centres[frame, right, 0] - centres[frame, left, 0]) / size
                cost += _CROSSED * min(max(across, -2.0), 2.0)
            elif seen[frame, left]:
                cost += _LONE_LEFT
            if step:
                earlier = frames[step - 1]
                same = costs[step - 1, 0] + _travel(centres, seen, earlier, frame, swap, size)
                other = costs[step - 1, 1] + _travel(centres, seen, earlier, frame, 1 - swap, size)
                came_from[step, swap] = other < same
                cost += min(same, other)
            costs[step, swap] = cost

    swap = costs[-1].argmin()
    for step in range(len(frames) - 1, -1, -1):
        if swap:
            hands[frames[step]] = hands[frames[step], ::-1].copy()
            seen[frames[step]] = seen[frames[step], ::-1].copy()
        swap = came_from[step, swap]


@_kernel
def _travel(
    centres: np.ndarray, seen: np.ndarray, earlier: int, frame: int, swap: int, size: float
) -> float:
    cost = 0.0
    for slot in range(2):
        before = slot ^ swap
        if seen[earlier, before] and seen[frame, slot]:
            cost += distance(centres[earlier, before], centres[frame, slot]) / size
        elif seen[earlier, before] or seen[frame, slot]:
            cost += _APPEARING
    return cost


@_kernel
def fill_gaps(hands: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Interpolate each hand between its sightings. Returns T×2 flags for where it now is."""
    present = seen.copy()
    for side in range(2):
        frames = np.flatnonzero(seen[:, side])
        for number in range(1, len(frames)):
            start, end = frames[number - 1], frames[number]
            for frame in range(start + 1, end):
                share = np.float32((frame - start) / (end - start))
                hands[frame, side] = (1 - share) * hands[start, side] + share * hands[end, side]
                present[frame, side] = True
    return present
