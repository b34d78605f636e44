"""How signers differ, and what their hands do before and after a sign."""

from dataclasses import replace

import numpy as np

from mmslr.generated.endless import handshapes
from mmslr.generated.endless.chance import Random, between, drift, happens, noise, pick, where
from mmslr.generated.endless.hand import ANGLES, FINGERS, PALM, SHAPE, WRIST, turn, unit
from mmslr.generated.endless.signs import MIRRORED, ONE, Signs, Syllables
from mmslr.generated.endless.strokes import syllable_poses

FRAMES = 26
# The wrist, the fingers and the palm: hanging, in the lap, and folded before the belly.
_RESTS = np.array(
    [
        [(0.22, 0.5, -0.08), (-0.1, 1, -0.3), (-0.8, 0, 0.6)],
        [(0.15, 0.43, -0.22), (-0.4, 0.4, -0.8), (-0.3, 0.9, 0.3)],
        [(0.09, 0.34, -0.18), (-0.85, 0.2, -0.4), (-0.3, 0.3, 0.9)],
    ],
    np.float32,
)
# A fingertip's neighbours stray less than the thumb does.
_ANGLE_NOISE = np.array([0.06, 0.15, 0.15] * 4 + [0.12, 0.12, 0.2, 0.15, 0.25, 0.2], np.float32)
_BETWEEN_SIGNS_SHARE = 0.12


def perform(random: Random, signs: Signs, is_idle: np.ndarray) -> np.ndarray:
    """B×T×2×27 poses of the strong and the weak hand. An idle signer only rests or fidgets."""
    count = len(is_idle)
    rest = _draw_rests(random, count)
    rise, first, link, second, fall = _draw_timing(random, signs.is_compound)
    poses = syllable_poses(_vary(random, signs.first), first, rest)
    rows = np.flatnonzero(signs.is_compound)
    if len(rows):
        ending = syllable_poses(_vary(random, signs.second.take(rows)), second[rows], rest[rows])
        poses[rows] = _blend(poses[rows], ending, link[rows, :, None])
    poses[is_idle] = _blend(rest[is_idle, None], poses[is_idle], between(random, 0, 0.25, 1, 1, 1))

    # Another clip's sign stands in for a neighbour in a sentence.
    ends = []
    for _ in range(2):
        neighbour = poses[random.permutation(count), FRAMES // 2]
        in_sentence = happens(random, _BETWEEN_SIGNS_SHARE, count) & ~is_idle
        ends.append(where(in_sentence, neighbour, rest)[:, None])
    poses = _blend(_blend(ends[0], poses, rise, haste=1.3), ends[1], fall)
    return _add_unsteadiness(random, poses)


def _draw_rests(random: Random, count: int) -> np.ndarray:
    arms = _RESTS[pick(random, (5, 3, 2), count)][:, None]
    arms = arms + noise(random, np.array([[0.025], [0.25], [0.25]]), count, 2, 3, 3)
    shapes = handshapes.RELAXED * between(random, 0.3, 1.8, count, 1, 1).repeat(2, axis=1)
    shapes[..., 12:] = handshapes.RELAXED[12:]
    return np.concatenate([arms.reshape(count, 2, 9), shapes], axis=2, dtype=np.float32)


def _draw_timing(random: Random, is_compound: np.ndarray) -> list[np.ndarray]:
    """How far each part of a performance has come at each frame: B×T, or B×T×2 for each hand."""
    count = len(is_compound)

    def sometimes(chance: float, longest: float) -> np.ndarray:
        return between(random, 0, longest, count) * happens(random, chance, count)

    # In seconds, roughly: rest, rise, hold, syllable, link, syllable, hold, fall and rest.
    lengths = np.stack(
        [
            sometimes(0.3, 0.3),
            between(random, 0.25, 0.5, count),
            sometimes(0.5, 0.3),
            between(random, 0.45, 1.2, count) * np.where(is_compound, 0.6, 1),
            between(random, 0.2, 0.35, count) * is_compound,
            between(random, 0.3, 0.7, count) * is_compound,
            sometimes(0.7, 0.5),
            between(random, 0.25, 0.5, count),
            sometimes(0.3, 0.3),
        ],
        axis=1,
    )
    starts = lengths.cumsum(axis=1) - lengths
    # Many clips are cut close, and lack the rise or the fall.
    begin = starts[:, 2] * np.minimum(sometimes(0.45, 1.5), 1.1)
    end = lengths.sum(axis=1) - lengths[:, 7:].sum(axis=1) * np.minimum(sometimes(0.45, 1.5), 1.1)
    ticks = np.exp(0.2 * drift(random, count, FRAMES)).cumsum(axis=1)
    ticks = (ticks - ticks[:, :1]) / (ticks[:, -1:] - ticks[:, :1])
    times = begin[:, None] + ticks * (end - begin)[:, None]

    def progress(part: int, at: np.ndarray) -> np.ndarray:
        share = (at - starts[:, part, None]) / (lengths[:, part, None] + 1e-6)
        return share.clip(0, 1).astype(np.float32)

    def for_each_hand(part: int) -> np.ndarray:
        lag = noise(random, 0.05, count, 1)
        return np.stack([progress(part, times), progress(part, times + lag)], axis=2)

    return [for_each_hand(1), *(progress(part, times) for part in (3, 4, 5)), for_each_hand(7)]


def _vary(random: Random, syllables: Syllables) -> Syllables:
    """One signer's way with each syllable."""
    count = len(syllables.place)

    def factor(deviation: float) -> np.ndarray:
        return np.exp(noise(random, deviation, count, 1))

    def vary_shapes(shapes: np.ndarray) -> np.ndarray:
        laxness = between(random, 0, 1, count, 1, 1) ** 3 * 0.4
        shapes = shapes + laxness * (handshapes.RELAXED - shapes)
        # Signers differ most in what the thumb does, and in how far the knuckles bend.
        other = handshapes.HANDSHAPES[pick(random, handshapes.HANDSHAPE_WEIGHTS, count), None]
        strays = between(random, 0, 1, count, 1, 1) * happens(random, 0.2, count, 1, 1)
        shapes[..., 12:] += strays * (other - shapes)[..., 12:]
        shapes[..., 1:12:3] += noise(random, 0.18, count, 1, 1)
        return (shapes + noise(random, 0.7 * _ANGLE_NOISE, count, 1, ANGLES)).astype(np.float32)

    def tilt(vectors: np.ndarray, deviation: float) -> np.ndarray:
        rotation = noise(random, deviation, count, *(1,) * (vectors.ndim - 2), 3)
        return turn(vectors.astype(np.float32), rotation)

    size = factor(0.3)
    is_repeated = syllables.strokes > 2
    more = np.array([-2, -1, 0, 1, 2])[pick(random, (1, 1, 5, 1.5, 2), count)] * is_repeated
    more += 2 * (~is_repeated & happens(random, 0.04, count))
    drops_weak_hand = (syllables.arrangement == MIRRORED) & happens(random, 0.04, count)
    return replace(
        syllables,
        arrangement=np.where(drops_weak_hand, ONE, syllables.arrangement),
        shapes=vary_shapes(syllables.shapes),
        base_shape=vary_shapes(syllables.base_shape[:, None])[:, 0],
        orientation=tilt(syllables.orientation, 0.24),
        base_orientation=tilt(syllables.base_orientation, 0.24),
        # The wrist gives a little with any movement.
        twist=syllables.twist * factor(0.3) + noise(random, 0.2, count, 3),
        place=syllables.place + noise(random, _place_spread(syllables.place), count, 3),
        line=tilt(syllables.line, 0.22) * size + noise(random, 0.01, count, 3),
        arc=syllables.arc * factor(0.4) + noise(random, 0.008, count, 3),
        circle=tilt(syllables.circle, 0.3) * size[..., None],
        sweep=syllables.sweep * factor(0.3) + noise(random, 0.015, count, 3),
        strokes=syllables.strokes + more + noise(random, 0.2, count) * is_repeated,
    )


def _place_spread(place: np.ndarray) -> np.ndarray:
    """A place on the head is kept more exactly than one on the trunk, or in space."""
    is_on_head = (place[:, 1:2] < -0.08) & (place[:, 2:] > -0.17)
    return np.where(is_on_head, 0.015, np.where(place[:, 2:] > -0.17, 0.03, 0.045))


def _blend(start: np.ndarray, end: np.ndarray, share: np.ndarray, haste: float = 1) -> np.ndarray:
    """Ease from poses to poses. With ``haste``, the handshape is ready before the hand arrives."""
    shares = np.minimum(share[..., None] * np.array([1, haste], np.float32), 1)
    eased = shares * shares * (3 - 2 * shares)
    return start + (end - start) * eased.repeat([SHAPE.start, ANGLES], axis=-1)


def _add_unsteadiness(random: Random, poses: np.ndarray) -> np.ndarray:
    count = len(poses)
    poses[..., WRIST] += 0.006 * drift(random, count, FRAMES, 2, 3)
    poses[..., WRIST] += noise(random, 0.01, count, 1, 2, 3)
    for axis in (FINGERS, PALM):
        sway = 0.07 * drift(random, count, FRAMES, 2, 3) + noise(random, 0.08, count, 1, 2, 3)
        poses[..., axis] = unit(poses[..., axis]) + sway
    poses[..., SHAPE] += 0.4 * _ANGLE_NOISE * drift(random, count, FRAMES, 2, ANGLES)
    return poses
