"""Views that look like their source."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from mmaction.registry import MODELS

from mmslr.body.motion import RecoveredClip
from mmslr.media.footage import Footage
from mmslr.rendering.face_texture import FaceTexture
from mmslr.rendering.look import observe_look
from mmslr.rendering.new_view import NewView
from mmslr.rendering.orbit import Orbit
from mmslr.safety import InputError
from mmslr.synthesis.views.mesh_renderer import SIDES, Shot, ViewRenderer, whole_numbers

_USUAL_SIDE = 256
_MOST_VARIATION = 3


@MODELS.register_module()
class MatchedRenderer(ViewRenderer):
    """The mesh in the source's room, through the source's lens, at its scale and in its framing.

    Args:
        size: The shorter side in pixels, or a width and a height to stretch the pictures to. By
            default they have the source's size, reduced to a shorter side of 256.
        background: An RGB colour in place of the room.
        depth: Also make depth pictures.
        variation: Scales how far each view's distance, lens, aim and room differ from the
            source's. With 0, they are the source's.
    """

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        background: Sequence[int] | None = None,
        depth: bool = False,
        variation: float = 1.0,
    ) -> None:
        if size is not None:
            whole_numbers('size', size, 2, *SIDES)
        if not isinstance(variation, int | float) or not 0 <= variation <= _MOST_VARIATION:
            raise InputError(
                f'render.variation is {variation}. Give a number from 0 to {_MOST_VARIATION}.'
            )
        self._size, self.depth, self._variation = size, bool(depth), variation
        self._background = None
        if background is not None:
            self._background = whole_numbers('background', background, 3, 0, 255)

    def picture_size(self, footage: Footage) -> tuple[int, int]:
        if isinstance(self._size, Sequence):
            return self._size[0], self._size[1]
        width, height = footage.stored_size
        scale = (self._size or min(width, height, _USUAL_SIDE)) / min(width, height)
        if scale == 1:
            return width, height
        # Even sides allow the usual chroma subsampling.
        return 2 * round(width * scale / 2), 2 * round(height * scale / 2)

    def pixel_aspect(self, footage: Footage) -> float | None:
        width, height = self.picture_size(footage)
        aspect = (footage.size[0] / width) / (footage.size[1] / height)
        return round(aspect, 4) if abs(aspect - 1) > 0.01 else None

    def frontal(self, take: RecoveredClip) -> Callable[[np.ndarray], np.ndarray]:
        size = self.picture_size(take.footage)
        return partial(cv2.resize, dsize=size, interpolation=cv2.INTER_AREA)

    def render(self, take: RecoveredClip, rotations: Sequence[np.ndarray]) -> Iterator[Shot]:
        footage, landmarks, motion = take
        look = motion.look or observe_look(take)
        if self._background:
            look = replace(look, room=np.full_like(look.room, self._background))
        orbit, size = Orbit.of(motion, footage.fps), self.picture_size(footage)
        views = []
        for rotation in rotations:
            # A view is the same whichever others are made with it.
            angles = zlib.crc32(np.rint(1000 * rotation).astype(np.int16).tobytes())
            rng = np.random.default_rng([look.seed, angles])
            placement = orbit.placement(rotation, self._variation, rng)
            views.append(NewView(motion.figure.faces, look, placement, size, self._variation, rng))

        face = FaceTexture(motion, landmarks)
        for frame, posed in enumerate(motion.posed(np.arange(len(footage)))):
            projection = face.project_crop(frame, posed, look.faces[frame])
            pictures = [view.picture(frame, posed, projection) for view in views]
            depths = [view.depth_picture() for view in views] if self.depth else []
            yield Shot(None, pictures, depths)
