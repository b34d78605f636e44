"""How an attempt at a sign differs from its examples: in handshape, in place and in movement.

Lengths are in shoulder widths. Each hand has axes of its own, with x toward its own side, y down
and z back, so a left-handed signer gives the same numbers as a right-handed one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from mmslr.recognition.gallery import unit
from mmslr.recognition.steps.landmarks import has_raised_hand
from mmslr.structures.sign_landmarks import (
    BODY,
    HANDS,
    NOSE,
    PALM,
    REST_LINE,
    SHOULDERS,
    WIDTH_PER_NECK,
    WRISTS,
)

FEATURES = ('handshape', 'place', 'movement')

# The median distances between two real signers of one sign. tools/measure_practice.py checks them.
_USUAL = {'handshape': 0.345, 'place': 0.33, 'movement': 0.22}
# Of many examples, an even sample is compared. Signs may have variants, so the nearest count.
_MOST_EXAMPLES, _NEAREST_EXAMPLES = 20, 3
_NOSE_HEIGHT, _PALM_LENGTH = 0.55, 0.25
_FAST = 0.15  # a hand that rises or falls this far in a frame is on its way to or from the sign
_STEPS = 16  # to which a stroke is resampled
# A stroke's start and end are uncertain, so each of these shares of it is tried.
_CUTS = ((0, 1), (0.2, 1), (0, 0.8))
# The variance that depth adds along a camera's line of sight, where other directions have 1.
_GUESSED_DEPTH, _NO_DEPTH = 6, 1e6
_TINY = 1e-6


class _Hand(NamedTuple):
    """One hand through its stroke: the sign without the rest, the rise and the fall."""

    shapes: np.ndarray  # steps×12
    path: np.ndarray  # steps×3, of the palm
    turns: np.ndarray  # steps×4
    effort: float  # how high it is held and how far it travels
    is_raised: bool
    depth_variance: np.ndarray  # 3×3
    has_body: bool


def differences(attempt: np.ndarray, examples: Sequence[np.ndarray]) -> dict[str, float]:
    """How much each feature differs, where 1 is usual between two people who make the same sign.

    The attempt and each example are the T×49×4 of ``SelectLandmarks``. There is no place without a
    body, and nothing at all without a raised hand.
    """
    own = _find_hands(attempt)
    # In a two-handed sign, it may be unclear which hand is the strong one.
    is_unclear = len(own) == 2 and own[1].effort > 0.75 * own[0].effort
    orders = [own, own[::-1]] if is_unclear else [own]
    results = []
    for row in np.linspace(0, len(examples) - 1, min(len(examples), _MOST_EXAMPLES)):
        other = _find_hands(examples[round(row)])
        if own and other:
            results.append(min((_compare(hands, other) for hands in orders), key=_overall))
    nearest = sorted(results, key=_overall)[:_NEAREST_EXAMPLES]
    values = {name: [one[name] for one in nearest if name in one] for name in FEATURES}
    return {name: round(float(np.mean(found)), 2) for name, found in values.items() if found}


def _overall(result: dict[str, float]) -> float:
    return sum(result.values()) / len(result)


def _find_hands(landmarks: np.ndarray) -> list[_Hand]:
    """The hands that a clip shows, the strong one first."""
    is_signing = has_raised_hand(landmarks)
    if not is_signing.any():
        return []
    shows_body = landmarks[:, SHOULDERS, 3].min(axis=1) > 0
    has_body = bool(shows_body[is_signing].mean() >= 0.5)
    landmarks = (landmarks[shows_body] if has_body else landmarks).astype(float)
    hands = landmarks[:, HANDS].reshape(-1, 2, 21, 4)
    seen = hands[:, :, 0, 3] > 0
    if has_body:
        origin, axes, width = _body_axes(landmarks)
    else:
        origin, axes = np.median(hands[seen][:, 0, :3], axis=0), np.eye(3)
        width = np.median(_palm_lengths(hands[seen][..., :3])) / _PALM_LENGTH
    depth = _GUESSED_DEPTH if has_body and landmarks[:, BODY, 2].any() else _NO_DEPTH

    found = []
    for side in np.flatnonzero(seen.any(axis=0)):
        points, is_seen = hands[:, side, :, :3], seen[:, side]
        mirror = np.array([-1 if side else 1, 1, 1])
        palms, is_tracked = _track_palm(hands[:, side], landmarks[:, WRISTS][:, side])
        palms = (palms - origin) @ axes.T * mirror / width
        stroke = _find_stroke(palms[:, 1], is_tracked)
        path = _resample(palms[stroke])
        lifts = (REST_LINE - palms[:, 1]).clip(0) * is_seen
        shown = stroke[is_seen[stroke]] if is_seen[stroke].any() else is_seen
        sight = axes[:, 2] * mirror
        hand = _Hand(
            shapes=_resample(_handshapes(points[shown])),
            path=path,
            turns=_resample(_turns(points * mirror, is_seen)[stroke]),
            effort=lifts.mean() + 0.3 * norm(np.diff(path[:, :2], axis=0), axis=1).sum(),
            is_raised=(lifts[stroke] > 0).mean() > 0.5,
            depth_variance=depth * np.outer(sight, sight),
            has_body=has_body,
        )
        found.append(hand)
    return sorted(found, key=lambda hand: -hand.effort)


def _track_palm(hand: np.ndarray, arm_wrist: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The palm's T×3 path, and which frames show it. The arm's wrist stands in for a lost hand."""
    is_seen = hand[:, 0, 3] > 0
    wrist = np.where(is_seen[:, None], hand[:, 0], arm_wrist)
    is_tracked = wrist[:, 3] > 0
    to_palm = hand[:, PALM, :3].mean(axis=1) - hand[:, 0, :3]
    return _fill_gaps(wrist[:, :3], is_tracked) + _fill_gaps(to_palm, is_seen), is_tracked


def _body_axes(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The origin between the shoulders, the body's three axes as rows, and the shoulders' width."""
    left, right = np.median(landmarks[:, SHOULDERS, :3], axis=0)
    across = unit(left - right)
    down = unit(np.array([0, 1, 0]) - across * across[1])
    origin, width = (left + right) / 2, float(norm(left - right))
    noses = landmarks[landmarks[:, NOSE, 3] > 0, NOSE, :3]
    if len(noses):
        nose = np.median(noses, axis=0)
        width = max(width, WIDTH_PER_NECK * (origin - nose) @ down)
        # Many signs are made on the face, so an origin that follows the nose suits more people.
        origin = nose + _NOSE_HEIGHT * width * down
    return origin, np.stack([across, down, np.cross(across, down)]), width + _TINY


def _find_stroke(y: np.ndarray, is_tracked: np.ndarray) -> np.ndarray:
    """The frames from the end of a hand's rise to the start of its fall.

    A quick stroke downward can be taken for the fall, which makes movement less reliable.
    """
    top, rest = y[is_tracked].min(), min(max(y[0], y[-1]), 1.2 * REST_LINE)
    # Some people rest their hands above the rest line, so this line follows the clip's own rest.
    line = top + max(0.75 * (rest - top), _PALM_LENGTH)
    first, last = np.flatnonzero(is_tracked & (y <= line))[[0, -1]]
    # The middle half always stays, since the sign itself may go up or down.
    latest, earliest = first + (last - first) / 4, last - (last - first) / 4
    while first < latest and y[first] - y[first + 1] > _FAST:
        first += 1
    while last > earliest and y[last] - y[last - 1] > _FAST:
        last -= 1
    return np.arange(first, last + 1)


def _handshapes(hands: np.ndarray) -> np.ndarray:
    """For T×21×3 hands: how straight each finger is, where the thumb is, and the fingers' gaps."""
    hands = hands * (1, 1, 1.5)  # estimators make a hand too shallow
    to_knuckles, to_tips = hands[:, 1::4] - hands[:, :1], hands[:, 4::4] - hands[:, 2::4]
    straightness = (unit(to_knuckles) * unit(to_tips)).sum(axis=2)
    size = _palm_lengths(hands)[:, None]
    thumb = norm(hands[:, [8, 12, 5, 17]] - hands[:, 4:5], axis=2) / size
    gaps = norm(hands[:, [8, 12, 16]] - hands[:, [12, 16, 20]], axis=2) / size
    # Signers of one sign differ most in the thumb, so it counts least.
    return np.hstack([0.5 * straightness, 0.35 * thumb, gaps])


def _turns(hands: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """T×4: the x and y of the palm's length and of its breadth, which change as the wrist turns."""
    spans = np.hstack([hands[:, 9, :2] - hands[:, 0, :2], hands[:, 5, :2] - hands[:, 17, :2]])
    return _fill_gaps(spans, is_seen) / (np.median(norm(spans[is_seen], axis=1)) + _TINY)


def _palm_lengths(hands: np.ndarray) -> np.ndarray:
    """A palm that points at the camera looks short, and then its breadth tells its length."""
    length = norm(hands[:, 5::4] - hands[:, :1], axis=2).mean(axis=1)
    return np.maximum(length, 1.5 * norm(hands[:, 5] - hands[:, 17], axis=1)) + _TINY


def _compare(own: list[_Hand], other: list[_Hand]) -> dict[str, float]:
    """The differences between two clips' hands. The weak hand counts for less, if at all."""
    one, two = own[0], other[0]
    # This shrinks each direction by how little the two cameras can tell about it.
    shrink = np.linalg.cholesky(np.linalg.inv(np.eye(3) + one.depth_variance + two.depth_variance))
    handshape = _shape_distance(one, two)
    if all(len(hands) == 2 and hands[1].is_raised for hands in (own, other)):
        handshape = 0.7 * handshape + 0.3 * _shape_distance(own[1], other[1])
    movement = _movement_distance(one, two, shrink)
    # One moving hand in place of two is another movement.
    movement += 0.1 * abs(_weak_movement(own) - _weak_movement(other))
    found = {'handshape': handshape, 'movement': movement}
    if one.has_body and two.has_body:
        found['place'] = _place_distance(one, two, shrink)
    return {name: distance / _USUAL[name] for name, distance in found.items()}


def _shape_distance(one: _Hand, two: _Hand) -> float:
    """From each step's handshape to the nearest that the other hand shows at any time."""
    distances = norm(one.shapes[:, None] - two.shapes, axis=2)
    return float(distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


def _place_distance(one: _Hand, two: _Hand, shrink: np.ndarray) -> float:
    path, other = one.path @ shrink, two.path @ shrink
    # Another movement from the same spot has another middle, so the paths' gap counts too.
    gap = norm(path[:, None] - other, axis=2).min()
    distance = 0.7 * norm(path.mean(axis=0) - other.mean(axis=0)) + 0.3 * gap
    # People keep a place on the head more exactly than a low one.
    leeway = 1 + 0.3 * np.clip(one.path[:, 1].mean() + two.path[:, 1].mean(), -1, 1.5)
    # Without the power, places vary more than the other features, and are named too often.
    return float(distance / leeway) ** 0.6


def _movement_distance(one: _Hand, two: _Hand, shrink: np.ndarray) -> float:
    """How far the paths are apart, wherever they lie, for their size. Turning the wrist counts."""
    # Each cut of one stroke meets each cut of the other: cuts×cuts×steps×7.
    paths, others = _cut_paths(one, shrink)[:, None], _cut_paths(two, shrink)[None]
    warped = _warped_distance(norm(paths[:, :, :, None] - others[:, :, None], axis=4))
    # Warping is lenient with a reversed movement, so the way from half to half counts too.
    apart, half = paths - others, _STEPS // 2
    heading = norm(apart[:, :, half:].mean(axis=2) - apart[:, :, :half].mean(axis=2), axis=2)
    sizes = norm(paths, axis=3).mean(axis=2) + norm(others, axis=3).mean(axis=2)
    return float(((warped + 0.3 * heading) / (0.2 + sizes)).min())


def _cut_paths(hand: _Hand, shrink: np.ndarray) -> np.ndarray:
    path = np.hstack([hand.path @ shrink, 0.05 * hand.turns])
    cuts = np.stack([_resample(path, *shares) for shares in _CUTS])
    return cuts - cuts.mean(axis=1, keepdims=True)


def _warped_distance(distances: np.ndarray) -> np.ndarray:
    """Dynamic time warping: the mean of …×steps×steps distances along their best alignment."""
    totals = np.full((_STEPS + 1, _STEPS + 1, *distances.shape[:-2]), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(_STEPS, _STEPS):
        step = distances[..., i, j]
        one_waits = np.minimum(totals[i, j + 1], totals[i + 1, j])
        totals[i + 1, j + 1] = step + np.minimum(one_waits, totals[i, j] + step)
    return totals[-1, -1] / (2 * _STEPS)


def _weak_movement(hands: list[_Hand]) -> float:
    """From 0, for a weak hand that rests, to 1, for one that moves as far as the strong one."""
    if len(hands) < 2 or not hands[1].is_raised:
        return 0.0
    strong, weak = (float(norm(hand.path[:, :2].std(axis=0))) for hand in hands)
    return min(weak / (strong + 0.05), 1.0)


def _fill_gaps(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    frames = np.arange(len(values))
    return np.stack([np.interp(frames, frames[is_known], one) for one in values[is_known].T], 1)


def _resample(values: np.ndarray, start: float = 0, end: float = 1) -> np.ndarray:
    moments = np.linspace(start, end, _STEPS) * (len(values) - 1)
    return np.stack([np.interp(moments, np.arange(len(values)), one) for one in values.T], 1)
