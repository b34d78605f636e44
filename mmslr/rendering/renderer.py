"""One mesh through one camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmslr.body.camera import Camera
from mmslr.body.normals import vertex_normals
from mmslr.rendering.rasteriser import nearest_samples, rasterise, to_screen
from mmslr.rendering.shading import compose, light, shadows

# A vertex counts as seen when it is at most this many metres behind its sample's surface.
_SEEN_WITHIN = 0.015
_NO_TEXTURE = np.zeros((1, 1), np.uint32)


@dataclass(frozen=True, eq=False)
class Projection:
    """A photograph laid on the mesh, with the light that it was taken in.

    ``pixels`` (V×2) places each vertex in ``picture`` (H×W×3 uint8), and ``weight`` (V, from 0 to
    1) is how far the picture replaces the vertex's own colour.
    """

    picture: np.ndarray
    pixels: np.ndarray
    weight: np.ndarray


class Renderer:
    """Draws F×3 faces, counter-clockwise from outside, with ``samples``² samples a pixel.

    It keeps its buffers between pictures, so each thread needs its own.
    """

    def __init__(self, faces: np.ndarray, camera: Camera, samples: int = 2) -> None:
        self.faces = np.ascontiguousarray(faces, np.int32)
        self.camera = camera
        self.samples = samples
        # The kernels check no index, so the faces are checked here and the vertices in `_fitting`.
        if self.faces.shape[1:] != (3,) or self.faces.min() < 0:
            raise ValueError('faces must be F×3 vertex indices, counted from 0')
        self._vertices_needed = int(self.faces.max()) + 1
        self._nearness = np.zeros((camera.height * samples, camera.width * samples), np.float32)
        self._colour = np.zeros(self._nearness.shape, np.uint32)

    def render(
        self,
        vertices: np.ndarray,
        colours: np.ndarray,
        background: Sequence[int] | np.ndarray,
        projection: Projection | None = None,
    ) -> np.ndarray:
        """H×W×3 uint8 RGB of V×3 vertices with V×3 colours, before one colour or a picture."""
        vertices = self._fitting(vertices)
        lit = light(vertex_normals(vertices, self.faces), self._fitting(colours, len(vertices)))
        self._draw(vertices, lit, projection)
        width, height = self.camera.width, self.camera.height
        picture = np.empty((height, width, 3), np.uint8)
        if np.ndim(background) == 1:
            picture[0] = background
            background = picture[0]
        picture[:] = background
        samples = self._colour[..., None].view(np.uint8)
        figure = cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)
        nearness = nearest_samples(self._nearness, self.samples)
        compose(picture, figure, shadows(nearness, self.camera.focal))
        return picture

    def depth(self) -> np.ndarray:
        """The last picture's H×W depth: z of each pixel's nearest sample, or 0 where empty."""
        nearness = nearest_samples(self._nearness, self.samples)
        return np.divide(1, nearness, out=np.zeros_like(nearness), where=nearness > 0)

    def visible(self, vertices: np.ndarray) -> np.ndarray:
        """Which of V×3 vertices are in the picture, with nothing in front of them."""
        vertices = self._fitting(vertices)
        screen = self._draw(vertices, np.zeros_like(vertices), None)
        size = np.array(self._nearness.shape[::-1])
        sample = np.rint(screen[:, :2])
        inside = (screen[:, 2] > 0) & ((sample >= 0) & (sample < size)).all(axis=1)
        columns, rows = np.clip(sample, 0, size - 1).astype(int).T
        return inside & (self._nearness[rows, columns] * (vertices[:, 2] - _SEEN_WITHIN) <= 1)

    def _draw(
        self, vertices: np.ndarray, lit: np.ndarray, projection: Projection | None
    ) -> np.ndarray:
        texture, mapping = _NO_TEXTURE, np.zeros_like(vertices)
        if projection is not None and projection.picture.size:
            texture = cv2.cvtColor(projection.picture, cv2.COLOR_RGB2RGBA).view(np.uint32)[..., 0]
            mapping[:, :2], mapping[:, 2] = projection.pixels, np.clip(projection.weight, 0, 1)
            if not np.isfinite(mapping).all():
                mapping[~np.isfinite(mapping).all(axis=1)] = 0
        lens = (self.camera.focal, *self.camera.principal_point)
        screen = to_screen(vertices, *(float(figure) * self.samples for figure in lens))
        self._nearness.view(np.uint8).fill(0)
        self._colour.view(np.uint8).fill(0)
        rasterise(screen, self.faces, lit, texture, mapping, self._nearness, self._colour)
        return screen

    def _fitting(self, values: np.ndarray, count: int = 0) -> np.ndarray:
        count = count or max(len(values), self._vertices_needed)
        if values.shape != (count, 3):
            raise ValueError(f'expected {count}×3 values, one row a vertex, not {values.shape}')
        return np.ascontiguousarray(values, np.float32)
