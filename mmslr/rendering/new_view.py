"""Pictures of a recovered body that look like their source, filmed from elsewhere."""

import cv2
import numpy as np

from mmslr.body.camera import Camera
from mmslr.body.look import Look
from mmslr.body.motion import Posed
from mmslr.rendering.depth import encode_depth
from mmslr.rendering.look import blurred
from mmslr.rendering.orbit import Placement
from mmslr.rendering.renderer import Projection, Renderer

_ROOM_SHIFT = 0.15  # of the picture's width
_DEPTH_REACH = 1.0  # metres before and behind the signing space


class NewView:
    """One camera's pictures, of a width and a height.

    They show what the source's whole picture does, so a ``size`` of another shape stretches them.
    ``variation`` scales how far the room moves behind the signer.
    """

    def __init__(
        self,
        faces: np.ndarray,
        look: Look,
        placement: Placement,
        size: tuple[int, int],
        variation: float,
        rng: np.random.Generator,
    ) -> None:
        self._colours, self._placement = look.colours, placement
        source = placement.camera
        across, down = size[0] / source.width, size[1] / source.height
        # The rasteriser's pixels are square, so the body is stretched in their place.
        self._stretch = np.array([across / down, 1, 1], np.float32)
        self._renderer = Renderer(faces, Camera(*size, source.focal * down))
        self._blur = look.blur * size[1] / len(look.room)
        room = cv2.resize(look.room, size, interpolation=cv2.INTER_AREA)
        shift = np.array([[1, 0, variation * rng.normal(0, _ROOM_SHIFT) * size[0]], [0, 1, 0]])
        self._room = cv2.warpAffine(room, shift.round(), size, borderMode=cv2.BORDER_REFLECT)

    def picture(self, frame: int, posed: Posed, face: Projection | None = None) -> np.ndarray:
        vertices = self._placement.place(posed.vertices - posed.pelvis, frame) * self._stretch
        picture = self._renderer.render(vertices, self._colours, self._room, face)
        return blurred(picture, self._blur)

    def depth_picture(self) -> np.ndarray:
        """That of the last picture: mid-grey at the signing space, and white a metre nearer."""
        middle = self._placement.distance
        return encode_depth(self._renderer.depth(), middle - _DEPTH_REACH, middle + _DEPTH_REACH)
