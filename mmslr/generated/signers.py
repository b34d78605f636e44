"""Invented people and the rooms that they sign in."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from mmslr.body import Rig

_SKIN_TONES = np.array([(232, 190, 165), (212, 160, 126), (175, 122, 88), (122, 82, 60)])
_HAIR_COLOURS = np.array([(25, 22, 20), (70, 45, 28), (150, 115, 60), (130, 130, 130)])
_GREEN_SCREEN = (30, 170, 70)
_BACKGROUND_SIDE = 32


@dataclass(frozen=True, eq=False)
class Signer:
    """An invented person's body ``shape``, appearance and signing habits.

    ``tempo`` scales the speed and ``vigour`` the size of a movement, and ``accent`` shifts every
    sign by a few centimetres.
    """

    name: str
    shape: np.ndarray
    skin: np.ndarray
    hair: np.ndarray
    top: np.ndarray
    long_sleeves: bool
    room: np.ndarray
    tempo: float
    vigour: float
    accent: np.ndarray

    @classmethod
    def draw(cls, name: str, green_screen: bool, rng: np.random.Generator) -> 'Signer':
        shape = rng.uniform(-0.7, 0.7, len(Rig.shape_names))
        shape[Rig.shape_names.index('head_size')] *= 0.5
        shape[Rig.shape_names.index('hand_size')] = rng.uniform(0.3, 1)
        tone = rng.uniform(0, len(_SKIN_TONES) - 1)
        room = _room(rng)
        return cls(
            name=name,
            shape=shape,
            skin=np.array([np.interp(tone, range(len(c)), c) for c in _SKIN_TONES.T]),
            hair=rng.choice(_HAIR_COLOURS, p=(0.4, 0.35, 0.15, 0.1)),
            # Interpreters wear plain tops that contrast with their skin.
            top=_colour(rng, hue=(0.25, 0.85), saturation=(0.1, 0.7), value=(0.12, 0.55)),
            long_sleeves=bool(rng.random() < 0.7),
            room=np.full_like(room, _GREEN_SCREEN) if green_screen else room,
            tempo=rng.uniform(0.9, 1.1),
            vigour=rng.uniform(0.9, 1.15),
            accent=rng.uniform(-0.015, 0.015, 3),
        )

    def colours(self, rig: Rig) -> np.ndarray:
        return rig.paint(self.skin, self.hair, self.top, long_sleeves=self.long_sleeves)

    def background(self, size: int) -> np.ndarray:
        return cv2.resize(self.room, (size, size), interpolation=cv2.INTER_LINEAR)


def _colour(
    rng: np.random.Generator,
    hue: tuple[float, float],
    saturation: tuple[float, float],
    value: tuple[float, float],
) -> np.ndarray:
    return 255 * np.array(colorsys.hsv_to_rgb(*(rng.uniform(*r) for r in (hue, saturation, value))))


def _room(rng: np.random.Generator) -> np.ndarray:
    """A small picture of a wall, unevenly lit, with a few panels on it."""
    side = _BACKGROUND_SIDE
    wall = _colour(rng, hue=(0.15, 0.9), saturation=(0, 0.35), value=(0.35, 0.9))
    room = np.tile(wall, (side, side, 1))
    for _ in range(3):
        x, y, width, height = rng.integers((0, 0, 4, 4), (side, side, side // 2, side))
        room[y : y + height, x : x + width] = wall + rng.normal(0, 14) + rng.normal(0, 8, 3)
    light = cv2.resize(rng.uniform(0.85, 1.1, (3, 3)), (side, side))
    return np.clip(room * light[..., None], 0, 255).astype(np.uint8)
