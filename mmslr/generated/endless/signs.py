"""Inventing signs, within the rules that real lexicons keep.

Two moving hands share their shape and mirror or alternate; a still weak hand has an unmarked shape
or the strong hand's; and only a compound has two places.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from mmslr.generated import handshapes
from mmslr.generated.endless import inventory
from mmslr.generated.endless.hand import ANGLES, turn, unit

# Random draws for a whole batch.

Random = np.random.Generator


def happens(random: Random, chance: float | np.ndarray, *shape: int) -> np.ndarray:
    return random.random(shape) < chance


def noise(
    random: Random, deviation: float | Sequence[float] | np.ndarray, *shape: int
) -> np.ndarray:
    return random.standard_normal(shape, np.float32) * np.asarray(deviation, np.float32)


def between(random: Random, low: float, high: float, *shape: int) -> np.ndarray:
    return low + (high - low) * random.random(shape, np.float32)


def pick(random: Random, weights: Sequence[float] | np.ndarray, count: int) -> np.ndarray:
    """``count`` indices, in proportion to one row of weights or to a row for each."""
    odds = np.asarray(weights, float)
    return (odds / random.exponential(size=(count, odds.shape[-1]))).argmax(axis=1)


def drift(random: Random, clips: int, frames: int, *shape: int, period: int) -> np.ndarray:
    """B×T×``shape`` noise of about unit size, which changes over ``period`` frames."""
    knots = np.arange(frames // period + 2, dtype=np.float32)
    moments = np.arange(frames, dtype=np.float32)[:, None] / period
    blend = np.maximum(0, 1 - np.abs(moments - knots))
    values = noise(random, 1.2, clips, len(knots), int(np.prod(shape)))
    return (blend @ values).reshape(clips, frames, *shape)


def where(chosen: np.ndarray, these: np.ndarray | float, others: np.ndarray | float) -> np.ndarray:
    """As ``numpy.where``, with the flags on the leading axes."""
    spare = max(np.ndim(these), np.ndim(others)) - chosen.ndim
    return np.where(chosen.reshape(chosen.shape + (1,) * spare), these, others)


# Inventing signs, within the rules that real lexicons keep.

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
    """One movement of each of B signs. What is not said of the weak hand mirrors the strong one."""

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
    strokes: np.ndarray  # there is one, and back is another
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


def draw_signs(random: Random, count: int) -> Signs:
    originals = count - int(count * _MINIMAL_PAIR_SHARE)
    is_compound = happens(random, _COMPOUND_SHARE, count)
    signs = Signs(_draw_syllables(random, count), _draw_syllables(random, count), is_compound)
    copies = signs.take(np.arange(count) % originals)

    changed, features = {}, random.integers(len(_FEATURES), size=count)
    for field in fields(Syllables):
        is_own = np.array([field.name in names for names in _FEATURES])[features]
        own, copied = getattr(signs.first, field.name), getattr(copies.first, field.name)
        changed[field.name] = where(is_own, own, copied)
    return replace(copies, first=Syllables(**changed))


def _draw_syllables(random: Random, count: int) -> Syllables:
    arrangement = pick(random, _ARRANGEMENT_WEIGHTS, count)
    place = _draw_places(random, arrangement)
    shapes, changes_shape = _draw_shapes(random, count)
    forearm = unit(place - inventory.ELBOW)
    comfort = np.exp(2 * forearm @ unit(inventory.ORIENTATIONS[:, 0]).T)
    orientation = _draw_orientations(random, inventory.ORIENTATION_WEIGHTS * comfort, count)

    twists = happens(random, np.where(changes_shape, 0.2, 0.4), count)
    about = pick(random, (5, 4, 2), count)
    angle = between(random, 0.6, 1.4, count) * np.array([1.7, 1, 0.7])[about]
    twist = np.eye(3)[about] * (angle * random.choice([-1, 1], count) * twists)[:, None]

    # A base hand often copies the strong one.
    copies = happens(random, 0.3, count)
    base_shape = handshapes.HANDSHAPES[pick(random, handshapes.BASE_WEIGHTS, count)]
    base_orientation = _draw_orientations(random, inventory.BASE_ORIENTATION_WEIGHTS, count)
    return Syllables(
        arrangement=arrangement,
        shapes=shapes,
        wiggle=0.4 * happens(random, 0.04, count),
        orientation=orientation,
        twist=twist,
        place=place,
        contact=pick(random, inventory.CONTACT_WEIGHTS, count),
        base_shape=where(copies, shapes[:, 0], base_shape),
        base_orientation=where(copies & happens(random, 0.5, count), orientation, base_orientation),
        touched=pick(random, inventory.TOUCHED_WEIGHTS, count),
        **_draw_paths(random, twists | changes_shape, arrangement == ALTERNATING),
    )


def _draw_places(random: Random, arrangement: np.ndarray) -> np.ndarray:
    is_in_space = inventory.PLACES[:, 2] < -0.15
    is_across = inventory.PLACES[:, 0] < 0
    for_two = np.where(is_in_space, 1, 0.3) * np.where(is_across, 0.2, 1)
    for_one = np.where(is_in_space, 0.55, 1)
    weights = inventory.PLACE_WEIGHTS * where(arrangement == ONE, for_one[None], for_two[None])
    chosen = pick(random, weights, len(arrangement))
    spread = np.where(is_in_space, 0.03, 0.01)[chosen, None]
    return inventory.PLACES[chosen] + noise(random, spread, len(chosen), 3)


def _draw_shapes(random: Random, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The shapes that a stroke starts and ends with, and whether they differ."""
    shapes = pick(random, handshapes.HANDSHAPE_WEIGHTS, 2 * count).reshape(count, 2)
    pairs = random.permuted(random.choice(handshapes.CHANGES, count), axis=1)
    # Signs that come from fingerspelling join any two shapes.
    pairs = where(happens(random, 0.15, count), shapes, pairs)
    changes = happens(random, 0.25, count)
    angles = handshapes.HANDSHAPES[where(changes, pairs, shapes[:, :1])]
    return angles + noise(random, 0.06, count, 1, ANGLES), changes


def _draw_orientations(random: Random, weights: np.ndarray, count: int) -> np.ndarray:
    chosen = unit(inventory.ORIENTATIONS[pick(random, weights, count)])
    return turn(chosen, noise(random, 0.22, count, 1, 3))


def _draw_paths(
    random: Random, moves_within: np.ndarray, alternates: np.ndarray
) -> dict[str, np.ndarray]:
    """A hand that turns or changes its shape need not also travel."""
    count = len(moves_within)

    def direction() -> np.ndarray:
        chosen = inventory.DIRECTIONS[pick(random, inventory.DIRECTION_WEIGHTS, count)]
        return unit(chosen + noise(random, 0.15, count, 3))

    weights = where(moves_within, np.array([[4, 3.5, 2.2, 0.3]]), np.array([[0.7, 6, 1.8, 1.8]]))
    stays, is_straight, is_arc, is_circle = np.eye(4, dtype=bool)[pick(random, weights, count)].T
    repeats = alternates | happens(random, np.where(stays | is_circle, 0.75, 0.42), count)
    heading = direction()
    side = unit(np.cross(heading, np.cross(direction(), heading)))
    length = np.where(
        repeats, between(random, 0.04, 0.13, count), between(random, 0.08, 0.3, count)
    )
    radius = between(random, 0.025, 0.075, count) * is_circle
    sweeps = repeats & happens(random, 0.17, count)
    return {
        'line': heading * (length * (is_straight | is_arc))[:, None],
        'arc': side * (length * between(random, 0.25, 0.6, count) * is_arc)[:, None],
        'circle': np.stack([heading, side], axis=1) * radius[:, None, None],
        'sweep': direction() * (between(random, 0.1, 0.25, count) * sweeps)[:, None],
        'strokes': np.where(repeats, 3 + pick(random, (6, 2, 2), count), 1 + is_circle),
        'touch_at': np.array([0, 0.5, 1])[pick(random, (4, 2, 4), count)],
    }
