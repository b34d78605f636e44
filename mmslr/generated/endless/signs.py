"""Inventing signs, within the rules that real lexicons keep.

Two moving hands share their shape and mirror or alternate; a still weak hand has an unmarked shape
or the strong hand's; and only a compound has two places.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.random import Generator

from mmslr.generated import handshapes
from mmslr.generated.endless import inventory
from mmslr.generated.endless.hand import ANGLES, turn, unit

ONE, MIRRORED, ALTERNATING, TOGETHER, ON_BASE = range(5)
_ARRANGEMENT_WEIGHTS = (40, 23, 7, 4, 26)
_COMPOUND_SHARE = 0.13
# Random signs are told apart too easily, so this share differs from another sign in one feature.
_MINIMAL_PAIR_SHARE = 0.5
_FEATURES = (
    ('shapes', 'wiggle'),
    ('shapes', 'wiggle'),
    ('orientation', 'twist'),
    ('place', 'contact'),
    ('line', 'arc', 'circle', 'sweep', 'strokes', 'touch_at', 'twist'),
    ('arrangement', 'base_shape', 'base_orientation', 'touched'),
)


@dataclass(frozen=True)
class Syllables:
    """One movement of each of B signs. A moving weak hand mirrors the strong one."""

    arrangement: np.ndarray
    shapes: np.ndarray  # B×2×18, at the start and the end of a stroke
    wiggle: np.ndarray  # of the fingers
    orientation: np.ndarray  # B×2×3: where the fingers point and the palm faces, in mid-stroke
    twist: np.ndarray  # B×3, over a stroke: about the fingers, the thumb's side and the palm
    place: np.ndarray  # B×3
    contact: np.ndarray  # which part of the hand is at the place
    touch_at: np.ndarray  # when it is there, as a share of the stroke
    line: np.ndarray  # B×3, over a stroke
    arc: np.ndarray  # B×3, the bulge in its middle
    circle: np.ndarray  # B×2×3, two radii
    sweep: np.ndarray  # B×3, over all strokes
    strokes: np.ndarray  # how many; a movement there and back counts as two
    base_shape: np.ndarray  # B×18
    base_orientation: np.ndarray  # B×2×3
    touched: np.ndarray  # which part of the base hand is the place

    def take(self, rows: np.ndarray) -> 'Syllables':
        return Syllables(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Signs:
    """``second`` counts only where a sign ``is_compound``."""

    first: Syllables
    second: Syllables
    is_compound: np.ndarray

    def take(self, rows: np.ndarray) -> 'Signs':
        return Signs(self.first.take(rows), self.second.take(rows), self.is_compound[rows])


def draw_signs(rng: Generator, count: int) -> Signs:
    originals = count - int(count * _MINIMAL_PAIR_SHARE)
    is_compound = happens(rng, _COMPOUND_SHARE, count)
    signs = Signs(_draw_syllables(rng, count), _draw_syllables(rng, count), is_compound)
    copies = signs.take(np.arange(count) % originals)

    changed, features = {}, rng.integers(len(_FEATURES), size=count)
    for field in fields(Syllables):
        is_own = np.array([field.name in names for names in _FEATURES])[features]
        own, copied = getattr(signs.first, field.name), getattr(copies.first, field.name)
        changed[field.name] = where(is_own, own, copied)
    return replace(copies, first=Syllables(**changed))


def _draw_syllables(rng: Generator, count: int) -> Syllables:
    arrangement = pick(rng, _ARRANGEMENT_WEIGHTS, count)
    place = _draw_places(rng, arrangement)
    shapes, changes_shape = _draw_shapes(rng, count)
    forearm = unit(place - inventory.ELBOW)
    comfort = np.exp(2 * forearm @ unit(inventory.ORIENTATIONS[:, 0]).T)
    orientation = _draw_orientations(rng, inventory.ORIENTATION_WEIGHTS * comfort, count)

    twists = happens(rng, np.where(changes_shape, 0.2, 0.4), count)
    about = pick(rng, (5, 4, 2), count)
    angle = between(rng, 0.6, 1.4, count) * np.array([1.7, 1, 0.7])[about]
    twist = np.eye(3)[about] * (angle * rng.choice([-1, 1], count) * twists)[:, None]

    # A base hand often copies the strong one.
    copies = happens(rng, 0.3, count)
    base_shape = handshapes.HANDSHAPES[pick(rng, handshapes.BASE_WEIGHTS, count)]
    base_orientation = _draw_orientations(rng, inventory.BASE_ORIENTATION_WEIGHTS, count)
    return Syllables(
        arrangement=arrangement,
        shapes=shapes,
        wiggle=0.4 * happens(rng, 0.04, count),
        orientation=orientation,
        twist=twist,
        place=place,
        contact=pick(rng, inventory.CONTACT_WEIGHTS, count),
        base_shape=where(copies, shapes[:, 0], base_shape),
        base_orientation=where(copies & happens(rng, 0.5, count), orientation, base_orientation),
        touched=pick(rng, inventory.TOUCHED_WEIGHTS, count),
        **_draw_paths(rng, twists | changes_shape, arrangement == ALTERNATING),
    )


def _draw_places(rng: Generator, arrangement: np.ndarray) -> np.ndarray:
    is_in_space = inventory.PLACES[:, 2] < -0.15
    is_across = inventory.PLACES[:, 0] < 0
    for_two = np.where(is_in_space, 1, 0.3) * np.where(is_across, 0.2, 1)
    for_one = np.where(is_in_space, 0.55, 1)
    weights = inventory.PLACE_WEIGHTS * where(arrangement == ONE, for_one[None], for_two[None])
    chosen = pick(rng, weights, len(arrangement))
    spread = np.where(is_in_space, 0.03, 0.01)[chosen, None]
    return inventory.PLACES[chosen] + noise(rng, spread, len(chosen), 3)


def _draw_shapes(rng: Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The shapes that a stroke starts and ends with, and whether they differ."""
    shapes = pick(rng, handshapes.HANDSHAPE_WEIGHTS, 2 * count).reshape(count, 2)
    pairs = rng.permuted(rng.choice(handshapes.CHANGES, count), axis=1)
    # Signs that come from fingerspelling join any two shapes.
    pairs = where(happens(rng, 0.15, count), shapes, pairs)
    changes = happens(rng, 0.25, count)
    angles = handshapes.HANDSHAPES[where(changes, pairs, shapes[:, :1])]
    return angles + noise(rng, 0.06, count, 1, ANGLES), changes


def _draw_orientations(rng: Generator, weights: np.ndarray, count: int) -> np.ndarray:
    chosen = unit(inventory.ORIENTATIONS[pick(rng, weights, count)])
    return turn(chosen, noise(rng, 0.22, count, 1, 3))


def _draw_paths(
    rng: Generator, moves_within: np.ndarray, alternates: np.ndarray
) -> dict[str, np.ndarray]:
    """A hand that turns or changes its shape need not also travel."""
    count = len(moves_within)

    def direction() -> np.ndarray:
        chosen = inventory.DIRECTIONS[pick(rng, inventory.DIRECTION_WEIGHTS, count)]
        return unit(chosen + noise(rng, 0.15, count, 3))

    weights = where(moves_within, np.array([[4, 3.5, 2.2, 0.3]]), np.array([[0.7, 6, 1.8, 1.8]]))
    stays, is_straight, is_arc, is_circle = np.eye(4, dtype=bool)[pick(rng, weights, count)].T
    repeats = alternates | happens(rng, np.where(stays | is_circle, 0.75, 0.42), count)
    heading = direction()
    side = unit(np.cross(heading, np.cross(direction(), heading)))
    length = np.where(repeats, between(rng, 0.04, 0.13, count), between(rng, 0.08, 0.3, count))
    radius = between(rng, 0.025, 0.075, count) * is_circle
    sweeps = repeats & happens(rng, 0.17, count)
    return {
        'line': heading * (length * (is_straight | is_arc))[:, None],
        'arc': side * (length * between(rng, 0.25, 0.6, count) * is_arc)[:, None],
        'circle': np.stack([heading, side], axis=1) * radius[:, None, None],
        'sweep': direction() * (between(rng, 0.1, 0.25, count) * sweeps)[:, None],
        'strokes': np.where(repeats, 3 + pick(rng, (6, 2, 2), count), 1 + is_circle),
        'touch_at': np.array([0, 0.5, 1])[pick(rng, (4, 2, 4), count)],
    }


# Random draws for a whole batch, which the other files of this package share.


def happens(rng: Generator, probability: float | np.ndarray, *shape: int) -> np.ndarray:
    return rng.random(shape) < probability


def noise(
    rng: Generator, deviation: float | Sequence[float] | np.ndarray, *shape: int
) -> np.ndarray:
    return rng.standard_normal(shape, np.float32) * np.asarray(deviation, np.float32)


def between(rng: Generator, low: float, high: float, *shape: int) -> np.ndarray:
    return low + (high - low) * rng.random(shape, np.float32)


def pick(rng: Generator, weights: Sequence[float] | np.ndarray, count: int) -> np.ndarray:
    """``count`` indices, in proportion to one row of weights or to a row for each."""
    odds = np.asarray(weights, float)
    return (odds / rng.exponential(size=(count, odds.shape[-1]))).argmax(axis=1)


def drift(rng: Generator, clips: int, frames: int, *shape: int, period: int) -> np.ndarray:
    """B×T×``shape`` noise of about unit size, which changes over ``period`` frames."""
    knots = np.arange(frames // period + 2, dtype=np.float32)
    moments = np.arange(frames, dtype=np.float32)[:, None] / period
    blend = np.maximum(0, 1 - np.abs(moments - knots))
    values = noise(rng, 1.2, clips, len(knots), int(np.prod(shape)))
    return (blend @ values).reshape(clips, frames, *shape)


def where(
    chosen: np.ndarray, if_true: np.ndarray | float, if_false: np.ndarray | float
) -> np.ndarray:
    """As ``numpy.where``, with the flags on the leading axes."""
    spare = max(np.ndim(if_true), np.ndim(if_false)) - chosen.ndim
    return np.where(chosen.reshape(chosen.shape + (1,) * spare), if_true, if_false)
