"""How one sign is made: the ways in which signers differ, and both hands through a syllable."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmslr.generated import handshapes
from mmslr.generated.endless import inventory
from mmslr.generated.endless.hand import ANGLES, SHAPE, WRIST, hand_points, turn, unit
from mmslr.generated.endless.signs import (
    ALTERNATING,
    MIRRORED,
    ON_BASE,
    ONE,
    TOGETHER,
    Signs,
    Syllables,
    between,
    happens,
    noise,
    pick,
    where,
)

_MIRROR = np.array([-1, 1, 1], np.float32)
# Flesh keeps the joints of two touching hands this far apart, with the strong hand on top.
_GAP = np.array([0.01, -0.025, 0], np.float32)
_KNUCKLE_BENDS = slice(SHAPE.start + 1, SHAPE.start + 12, 3)

KEY_POSES = 20
# The standard deviation of each handshape angle. The thumb varies more than the fingers.
ANGLE_NOISE = np.array([0.06, 0.15, 0.15] * 4 + [0.12, 0.12, 0.2, 0.15, 0.25, 0.2], np.float32)


def perform(rng: Generator, signs: Signs, rest: np.ndarray, haste: np.ndarray) -> np.ndarray:
    """B×``KEY_POSES``×2×27 poses through each sign. An unused hand keeps its B×2×27 ``rest``."""
    progress = np.linspace(0, 1, KEY_POSES, dtype=np.float32)
    # In a compound, the first syllable, the link and the second take these shares of the time.
    first, link, second = ((progress - [[0], [0.4], [0.6]]) / [[0.4], [0.2], [0.4]]).clip(0, 1)
    opening = np.where(signs.is_compound[:, None], first, progress).astype(np.float32)
    poses = _syllable_poses(_vary(rng, signs.first, haste), opening, rest)
    rows = np.flatnonzero(signs.is_compound)
    if len(rows):
        syllables = _vary(rng, signs.second.take(rows), haste[rows])
        ending = _syllable_poses(syllables, np.tile(second, (len(rows), 1)), rest[rows])
        poses[rows] = blend(poses[rows], ending, link[:, None])
    return poses


def blend(start: np.ndarray, end: np.ndarray, share: np.ndarray, lead: float = 1) -> np.ndarray:
    """Ease from poses to poses. With a ``lead``, the handshape is ready before the hand arrives."""
    shares = np.minimum(share[..., None] * np.array([1, lead]), 1).astype(np.float32)
    eased = shares * shares * (3 - 2 * shares)
    return start + (end - start) * eased.repeat([SHAPE.start, ANGLES], axis=-1)


def _syllable_poses(syllables: Syllables, progress: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """B×T×2×27 poses at a B×T ``progress`` from 0 to 1. An unused hand keeps its ``rest``."""
    kind, count = syllables.arrangement, len(progress)
    base_parts = [np.zeros((count, 3)), syllables.base_orientation.reshape(count, 6)]
    base = np.concatenate([*base_parts, syllables.base_shape], axis=1, dtype=np.float32)
    meeting = inventory.BASE_PLACE + 0.25 * (syllables.place - inventory.BASE_PLACE)
    base[:, WRIST] = meeting * _MIRROR - _part_of_hand(base, syllables.touched)
    place = where(kind == ON_BASE, meeting + _GAP, syllables.place)

    touch = syllables.touch_at[:, None].astype(np.float32)
    wrist = place - _part_of_hand(_poses_at_origin(syllables, touch)[:, 0], syllables.contact)
    phase = (np.pi * syllables.strokes[:, None] * progress).astype(np.float32)
    hands = []
    for lag in (0, np.pi * (kind == ALTERNATING)[:, None].astype(np.float32)):
        stroke = (1 - np.cos(phase + lag)) / 2
        pose = _poses_at_origin(syllables, stroke)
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


def _poses_at_origin(syllables: Syllables, stroke: np.ndarray) -> np.ndarray:
    """The moving hand's B×T×27 poses through a stroke, with the wrist at zero."""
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
    """The wrist's B×T×3 offsets from the sign's place."""
    amounts = [past_touch, np.sin(phase) ** 2, np.sin(phase), np.cos(phase), progress - 0.5]
    vectors = [syllables.line, syllables.arc, *syllables.circle.swapaxes(0, 1), syllables.sweep]
    return np.stack(amounts, axis=2) @ np.stack(vectors, axis=1)


def _part_of_hand(poses: np.ndarray, contact: np.ndarray) -> np.ndarray:
    joints = inventory.CONTACTS[contact].astype(int)
    return np.take_along_axis(hand_points(poses), joints[..., None], axis=1).mean(axis=1)


def _vary(rng: Generator, syllables: Syllables, haste: np.ndarray) -> Syllables:
    """One signer's variant of each syllable. Fast signing is smaller, and has fewer repeats."""
    count = len(syllables.place)

    def factor(deviation: float) -> np.ndarray:
        return np.exp(noise(rng, deviation, count, 1))

    def vary_shapes(shapes: np.ndarray) -> np.ndarray:
        laxness = between(rng, 0, 1, count, 1, 1) ** 3 * 0.4
        shapes = shapes + laxness * (handshapes.RELAXED - shapes)
        # Signers differ most in what the thumb does, and in how far the knuckles bend.
        other = handshapes.HANDSHAPES[pick(rng, handshapes.HANDSHAPE_WEIGHTS, count), None]
        strays = between(rng, 0, 1, count, 1, 1) * happens(rng, 0.2, count, 1, 1)
        shapes[..., 12:] += strays * (other - shapes)[..., 12:]
        shapes[..., 1:12:3] += noise(rng, 0.18, count, 1, 1)
        return (shapes + noise(rng, 0.7 * ANGLE_NOISE, count, 1, ANGLES)).astype(np.float32)

    def tilt(vectors: np.ndarray, deviation: float) -> np.ndarray:
        rotation = noise(rng, deviation, count, *(1,) * (vectors.ndim - 2), 3)
        return turn(vectors.astype(np.float32), rotation)

    reduction = (haste * between(rng, 0, 1, count))[:, None]
    size = factor(0.3) * (1 - 0.4 * reduction)
    place = syllables.place + 0.2 * reduction * (inventory.BASE_PLACE - syllables.place)
    is_repeated = syllables.strokes > 2
    more = np.array([-2, -1, 0, 1, 2])[pick(rng, (1, 1, 5, 1.5, 2), count)] * is_repeated
    more += 2 * (~is_repeated & happens(rng, 0.04, count))
    strokes = syllables.strokes + more
    strokes = np.where(happens(rng, haste, count), np.minimum(strokes, 3), strokes)
    drops_weak_hand = (syllables.arrangement == MIRRORED) & happens(rng, 0.04, count)
    return replace(
        syllables,
        arrangement=np.where(drops_weak_hand, ONE, syllables.arrangement),
        shapes=vary_shapes(syllables.shapes),
        base_shape=vary_shapes(syllables.base_shape[:, None])[:, 0],
        orientation=tilt(syllables.orientation, 0.24),
        base_orientation=tilt(syllables.base_orientation, 0.24),
        # The wrist turns a little with any movement.
        twist=syllables.twist * factor(0.3) + noise(rng, 0.2, count, 3),
        place=place + noise(rng, _place_spread(syllables.place), count, 3),
        line=tilt(syllables.line, 0.22) * size + noise(rng, 0.01, count, 3),
        arc=syllables.arc * factor(0.4) + noise(rng, 0.008, count, 3),
        circle=tilt(syllables.circle, 0.3) * size[..., None],
        sweep=syllables.sweep * factor(0.3) + noise(rng, 0.015, count, 3),
        strokes=strokes + noise(rng, 0.2, count) * is_repeated,
    )


def _place_spread(place: np.ndarray) -> np.ndarray:
    """A place on the head is kept more exactly than one on the trunk, or in space."""
    is_on_head = (place[:, 1:2] < -0.08) & (place[:, 2:] > -0.17)
    return np.where(is_on_head, 0.015, np.where(place[:, 2:] > -0.17, 0.03, 0.045))
