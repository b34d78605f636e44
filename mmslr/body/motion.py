"""A recovered body through a clip."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mmslr.body.camera import Camera
from mmslr.body.landmarks import Landmarks
from mmslr.media.footage import Footage


class Figure(Protocol):
    """A mesh with the shipped rig's regions. ``paint`` gives V×3 colours from four RGB ones."""

    @property
    def faces(self) -> np.ndarray: ...

    def region(self, *names: str) -> np.ndarray: ...

    def paint(
        self, skin: np.ndarray, hair: np.ndarray, top: np.ndarray, trousers: np.ndarray
    ) -> np.ndarray: ...


class Posed(NamedTuple):
    """One frame: V×3 vertices and the pelvis, in the axes of the camera that filmed it."""

    vertices: np.ndarray
    pelvis: np.ndarray
    camera: Camera


@dataclass(frozen=True, eq=False)
class Motion:
    """``posed`` yields the frames with the given numbers, so that no clip's meshes are all held.

    ``joints`` (T×133×3, metres from the pelvis) and ``pixels`` (T×133×2, in the footage) are the
    body's COCO-WholeBody points, NaN for those that it lacks. ``found`` (T) is false in the frames
    that were filled in.
    """

    figure: Figure
    posed: Callable[[np.ndarray], Iterator[Posed]]
    joints: np.ndarray
    pixels: np.ndarray
    found: np.ndarray


class RecoveredClip(NamedTuple):
    """All that is known of one clip."""

    footage: Footage
    landmarks: Landmarks
    motion: Motion
