"""Signs one after another, with what the hands do before, between and after them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmslr.generated import handshapes
from mmslr.generated.endless.hand import ANGLES, FINGERS, PALM, SHAPE, WRIST, unit
from mmslr.generated.endless.performing import ANGLE_NOISE, KEY_POSES, blend, perform
from mmslr.generated.endless.signs import ONE, Signs, between, drift, happens, noise, pick, where
from mmslr.structures.sign_landmarks import BEGINS, BETWEEN, INSIDE

# The wrist, the fingers and the palm: hanging, in the lap, folded before the belly, and raised.
_RESTS = np.array(
    [
        [(0.22, 0.5, -0.08), (-0.1, 1, -0.3), (-0.8, 0, 0.6)],
        [(0.15, 0.43, -0.22), (-0.4, 0.4, -0.8), (-0.3, 0.9, 0.3)],
        [(0.09, 0.34, -0.18), (-0.85, 0.2, -0.4), (-0.3, 0.3, 0.9)],
        [(0.13, 0.23, -0.23), (-0.8, -0.2, -0.5), (-0.4, 0.3, 0.8)],
    ],
    np.float32,
)
_RAISED = 3
_OTHER_HAND_SHARE = 0.08
# The phases of each sign's turn, from one key pose to the next.
_WAIT, _ENTER, _FIRST_HOLD, _LAST_HOLD, _LEAVE = 0, 1, 2, KEY_POSES + 2, KEY_POSES + 3
_PHASES = KEY_POSES + 4


class Style(NamedTuple):
    """A way of signing.

    Attributes:
        signs: How many a clip has.
        haste: From 0, as in a dictionary, to 1, as an interpreter signs.
        pauses: The chance that the hands come to rest between two signs.
        cut: The chance that an end of the clip lies within a longer stretch of signing.
    """

    signs: int
    haste: float
    pauses: float
    cut: float


class Sentences(NamedTuple):
    poses: np.ndarray  # B×T×2×27, of the strong and the weak hand
    tags: np.ndarray  # B×T
    spans: np.ndarray  # B×N×T: each sign's frames, with some of those around it


def sign_sentences(
    rng: Generator, signs: Signs, is_fidget: np.ndarray, style: Style, frames: int
) -> Sentences:
    """Clips of ``style.signs`` of the B·N ``signs`` each. Those in ``is_fidget`` are no signs."""
    count = len(is_fidget) // style.signs
    shape = (count, style.signs)
    haste = (style.haste + noise(rng, 0.15, count)).clip(0, 1)
    rest = _draw_rests(rng, pick(rng, (5, 3, 2, 0.6), count))
    rests = rest.repeat(style.signs, axis=0)
    poses = perform(rng, signs, rests, haste.repeat(style.signs))
    poses[is_fidget] = _fidget(rng, poses[is_fidget], rests[is_fidget])
    # Other clips' signs stand in for those before and after a clip that is cut from a sentence.
    neighbours = poses[rng.integers(len(poses), size=(count, 2)), KEY_POSES // 2]

    is_idle = (signs.first.arrangement == ONE) & ~signs.is_compound
    is_idle = np.stack([np.zeros_like(is_idle), is_idle], axis=1)
    swaps = happens(rng, _OTHER_HAND_SHARE, len(poses))
    poses[swaps], is_idle[swaps] = poses[swaps][:, :, ::-1], is_idle[swaps][:, ::-1]
    poses = poses.reshape(*shape, *poses.shape[1:])
    _keep_idle_hands_up(rng, poses, is_idle.reshape(*shape, 2), neighbours[:, 0], haste)

    pauses = happens(rng, style.pauses, count, style.signs + 1)
    pauses[:, [0, -1]] = ~happens(rng, style.cut, count, 2)
    stops = np.concatenate([neighbours[:, :1], poses[:, :-1, -1], neighbours[:, 1:]], axis=1)
    stops = where(pauses, rest[:, None], stops)
    keys = _key_poses(poses, stops)
    lengths = _draw_lengths(rng, signs, haste, pauses)
    times = _draw_times(rng, lengths, pauses, frames)
    played = _add_unsteadiness(rng, _play(rng, keys, lengths, times), haste)
    return Sentences(played, *_label(rng, lengths, times, is_fidget.reshape(shape)))


def _draw_rests(rng: Generator, kinds: np.ndarray) -> np.ndarray:
    """B×2×27 resting poses. ``kinds`` indexes ``_RESTS``."""
    count = len(kinds)
    arms = _RESTS[kinds][:, None] + noise(rng, np.array([[0.03], [0.3], [0.3]]), count, 2, 3, 3)
    shapes = handshapes.RELAXED * between(rng, 0.3, 2.2, count, 1, 1).repeat(2, axis=1)
    shapes[..., 12:] = handshapes.RELAXED[12:]
    return np.concatenate([arms.reshape(count, 2, 9), shapes], axis=2, dtype=np.float32)


def _fidget(rng: Generator, poses: np.ndarray, rests: np.ndarray) -> np.ndarray:
    """Relaxed hands that move only part of the way from rest toward a sign."""
    shares = between(rng, 0, 0.5, len(poses), 1, 1)
    return blend(rests[:, None], poses, shares)


def _keep_idle_hands_up(
    rng: Generator, poses: np.ndarray, is_idle: np.ndarray, before: np.ndarray, haste: np.ndarray
) -> None:
    """A fluent signer's unused hand stays where the last sign left it, or sinks only a little."""
    count = len(poses)
    stays_up = happens(rng, 0.1 + 0.75 * haste, count)
    raised = _draw_rests(rng, np.full(count, _RAISED))
    last = where(before[..., 1] < 0.3, before, raised)
    last = blend(last, raised, between(rng, 0, 1.2, count, 1))
    progress = np.linspace(0.3, 1, KEY_POSES, dtype=np.float32)[:, None]
    for turn in range(poses.shape[1]):
        sinking = between(rng, 0, 1, count, 1, 1) * progress
        held = blend(last[:, None], raised[:, None], sinking)
        stays = (is_idle[:, turn] & stays_up[:, None])[:, None, :, None]
        poses[:, turn] = np.where(stays, held, poses[:, turn])
        last = poses[:, turn, -1]


def _key_poses(poses: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """B×(N·phases + 2)×2×27. ``stops`` are the N + 1 poses from which and to which signs go."""
    waiting = stops[:, :, None].repeat(2, axis=2)
    turns = np.concatenate([waiting[:, :-1], poses[:, :, :1], poses, poses[:, :, -1:]], axis=2)
    return np.concatenate([turns.reshape(len(poses), -1, 2, 27), waiting[:, -1]], axis=1)


def _draw_lengths(
    rng: Generator, signs: Signs, haste: np.ndarray, pauses: np.ndarray
) -> np.ndarray:
    """B×(N·phases + 1), roughly in seconds: the time from each key pose to the next."""
    shape, haste = pauses[:, 1:].shape, haste[:, None]

    def sometimes(probability: float, longest: float) -> np.ndarray:
        return between(rng, 0, longest, *shape) * happens(rng, probability, *shape)

    lengths = np.zeros((*shape, _PHASES))
    lengths[..., _WAIT] = sometimes(0.6, 0.6) * pauses[:, :-1]
    transition = between(rng, 0.15, 0.4, *shape) * (1 - 0.45 * haste)
    lengths[..., _ENTER] = np.where(pauses[:, :-1], between(rng, 0.22, 0.55, *shape), transition)
    lengths[..., _FIRST_HOLD] = sometimes(0.5, 0.3) * (1 - 0.9 * haste)
    lengths[..., _LAST_HOLD] = sometimes(0.7, 0.5) * (1 - 0.8 * haste)
    lengths[..., _LEAVE] = between(rng, 0.22, 0.55, *shape) * pauses[:, 1:]
    lengths[:, -1, _LEAVE] += ~pauses[:, -1] * transition[:, 0]
    longer = 1 + 0.6 * signs.is_compound + 0.4 * (signs.first.strokes > 2)
    signing = between(rng, 0.35, 0.95, *shape) * (1 - 0.58 * haste) * longer.reshape(shape)
    lengths[..., _FIRST_HOLD + 1 : _LAST_HOLD] = signing[..., None] / (KEY_POSES - 1)
    last_wait = sometimes(0.6, 0.6)[:, :1] * pauses[:, -1:]
    return np.concatenate([lengths.reshape(shape[0], -1), last_wait], axis=1) + 1e-5


def _draw_times(rng: Generator, lengths: np.ndarray, pauses: np.ndarray, frames: int) -> np.ndarray:
    """The B×T times of the frames. The signing is stretched to fill them, which sets its pace."""
    count = len(lengths)
    ends = np.stack([lengths[:, :2].sum(axis=1), lengths[:, -2:].sum(axis=1)], axis=1)
    # Many clips are cut close, and lack some or all of the rise and the fall.
    is_close = ~pauses[:, [0, -1]] | happens(rng, 0.35, count, 2)
    lost = ends * np.minimum(between(rng, 0.1, 1.3, count, 2), 1.05) * is_close
    ticks = np.exp(0.15 * drift(rng, count, frames, period=6))
    # A recording of another rate gives the frame nearest to each tick, a little early or late.
    slips = between(rng, -0.5, 0.5, count, frames) * between(rng, 0, 1, count, 1) ** 2
    ticks = (ticks.cumsum(axis=1) - ticks * (0.5 + slips)) / ticks.sum(axis=1, keepdims=True)
    return lost[:, :1] + ticks * (lengths.sum(axis=1) - lost.sum(axis=1))[:, None]


def _play(rng: Generator, keys: np.ndarray, lengths: np.ndarray, times: np.ndarray) -> np.ndarray:
    """B×T×2×27 poses at those times. One hand may lag behind the other."""
    count, ends = len(keys), lengths.cumsum(axis=1)
    clips, hands = np.arange(count)[:, None, None], np.arange(2)
    times = times[..., None] + noise(rng, (0, 0.04), count, 1, 2)
    phases = (times[..., None] > ends[:, None, None, :-1]).sum(axis=3)
    shares = (1 - (ends[clips, phases] - times) / lengths[clips, phases]).clip(0, 1)
    shares = shares.astype(np.float32)
    start, end = keys[clips, phases, hands], keys[clips, phases + 1, hands]
    is_transition = np.isin(phases % _PHASES, (_ENTER, _LEAVE))
    steady = start + (end - start) * shares[..., None]
    return where(is_transition, blend(start, end, shares, lead=1.3), steady)


def _add_unsteadiness(rng: Generator, poses: np.ndarray, haste: np.ndarray) -> np.ndarray:
    count, frames = poses.shape[:2]
    # In fast signing, a hand moves on before it has quite arrived.
    blur = (between(rng, 0, 0.25, count) * haste)[:, None, None, None]
    poses[:, 1:-1] += blur * (poses[:, :-2] + poses[:, 2:] - 2 * poses[:, 1:-1])
    # Each hand moves a little with the other.
    sway = poses[..., WRIST] - poses[..., WRIST].mean(axis=1, keepdims=True)
    poses[..., WRIST] += between(rng, 0, 0.12, count, 1, 1, 1) * sway[:, :, ::-1]
    poses[..., WRIST] += 0.006 * drift(rng, count, frames, 2, 3, period=5)
    poses[..., WRIST] += noise(rng, 0.01, count, 1, 2, 3)
    for axis in (FINGERS, PALM):
        wobble = 0.07 * drift(rng, count, frames, 2, 3, period=5)
        poses[..., axis] = unit(poses[..., axis]) + wobble + noise(rng, 0.08, count, 1, 2, 3)
    poses[..., SHAPE] += 0.4 * ANGLE_NOISE * drift(rng, count, frames, 2, ANGLES, period=5)
    return poses


def _label(
    rng: Generator, lengths: np.ndarray, times: np.ndarray, is_fidget: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ``tags`` and the ``spans`` of ``Sentences``."""
    shape, times = is_fidget.shape, times[:, None]
    ends = lengths.cumsum(axis=1)
    first, last = ends[:, _ENTER::_PHASES, None], ends[:, _LAST_HOLD::_PHASES, None]
    nearest = np.abs(times - (first + last) / 2).argmin(axis=2)
    is_middle = np.arange(times.shape[2]) == nearest[..., None]

    inside = (((times >= first) & (times <= last)) | is_middle) & ~is_fidget[..., None]
    begins = inside & (inside.cumsum(axis=2) == 1)
    tags = np.where(begins.any(axis=1), BEGINS, np.where(inside.any(axis=1), INSIDE, BETWEEN))

    # An example may be a whole clip, and the decoder's span may be a frame too long or too short.
    early, late = between(rng, -0.08, 0.18, 2, *shape, 1)
    early[:, 0] += 9 * happens(rng, 0.6, shape[0], 1)
    late[:, -1] += 9 * happens(rng, 0.6, shape[0], 1)
    return tags, ((times >= first - early) & (times <= last + late)) | is_middle
