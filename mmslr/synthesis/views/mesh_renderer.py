"""What every renderer offers, and the one with a studio of its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from mmaction.registry import MODELS

from mmslr.body.motion import RecoveredClip
from mmslr.media.footage import Footage
from mmslr.pose.components import Component
from mmslr.rendering import Renderer, encode_depth
from mmslr.rendering.colours import signer_colours
from mmslr.rendering.face_texture import FaceTexture
from mmslr.rendering.framing import DISTANCE, Framing
from mmslr.safety import InputError
from mmslr.synthesis.views.portrait import Portrait

DEPTH_RANGE = (DISTANCE - 1, DISTANCE + 1)
SIDES = (16, 2048)


class Shot(NamedTuple):
    """One frame: a picture and perhaps a depth picture for each view.

    ``source`` is the source's picture, if the renderer had to decode it.
    """

    source: np.ndarray | None
    pictures: list[np.ndarray]
    depths: list[np.ndarray]


class ViewRenderer(Component, ABC):
    size: tuple[int, int]
    depth: bool

    @abstractmethod
    def render(self, take: RecoveredClip, rotations: Sequence[np.ndarray]) -> Iterator[Shot]:
        """Each frame of the body, turned about its pelvis by each 3×3 rotation."""

    def frontal(self, take: RecoveredClip) -> Callable[[np.ndarray], np.ndarray]:
        """What frames a picture of the source like the rendered views."""
        return Portrait(take.landmarks, take.footage.size, self.size)

    def pixel_aspect(self, footage: Footage) -> float | None:
        """That of the views, where their pixels are not square."""
        return None


@MODELS.register_module()
class MeshRenderer(ViewRenderer):
    """The mesh with the signer's colours and face, framed closely before a plain wall.

    Args:
        size: The width and the height in pixels.
        background: The wall's RGB colour.
        depth: Also make depth pictures.
    """

    def __init__(
        self,
        size: Sequence[int] = (256, 256),
        background: Sequence[int] = (190, 195, 200),
        depth: bool = False,
    ) -> None:
        width, height = whole_numbers('size', size, 2, *SIDES)
        self.size, self.depth = (width, height), bool(depth)
        self._background = whole_numbers('background', background, 3, 0, 255)

    def render(self, take: RecoveredClip, rotations: Sequence[np.ndarray]) -> Iterator[Shot]:
        footage, landmarks, motion = take
        colours, face = signer_colours(motion, footage), FaceTexture(motion, landmarks)
        framing = Framing.of(motion, rotations, self.size)
        renderer = Renderer(motion.figure.faces, framing.camera)
        frames = zip(motion.posed(np.arange(len(footage))), footage.frames(), strict=True)
        for frame, (posed, source) in enumerate(frames):
            projection = face.project(frame, posed, source)
            centred = posed.vertices - posed.pelvis
            shot = Shot(source, [], [])
            for rotation, pelvis in zip(rotations, framing.pelvis, strict=True):
                turned = centred @ rotation.T.astype(np.float32) + pelvis
                shot.pictures.append(renderer.render(turned, colours, self._background, projection))
                if self.depth:
                    shot.depths.append(encode_depth(renderer.depth(), *DEPTH_RANGE))
            yield shot


def whole_numbers(name: str, value: Any, count: int, low: int, high: int) -> list[int]:
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count or not all(isinstance(v, int) and low <= v <= high for v in values):
        raise InputError(
            f'render.{name} is {value}. Give {count} whole numbers from {low} to {high}.'
        )
    return values
