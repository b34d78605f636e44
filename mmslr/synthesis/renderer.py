"""Pictures of any triangle mesh, with no OpenGL. The axes are x right, y down and z away.

The lighting is chosen to make a handshape legible: each finger has a dark rim, and the hand casts
a shadow.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from mmslr.body.camera import Camera
from mmslr.body.normals import vertex_normals
from mmslr.synthesis.rasteriser import nearest_samples, rasterise, to_screen

# A lamp above the camera and to its left, so that every view is lit alike.
_LAMP = (-0.33, -0.48, -0.81)
_AMBIENT, _DIFFUSE, _FACING = 0.36, 0.42, 0.34
# A surface is in shadow where another, this many metres nearer, lies within reach of it.
_SHADOW_REACH, _SHADOW_GAP, _SHADOW_DARKNESS = 0.007, 0.012, 0.35
_MAX_REACH = 16  # pixels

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
        # The kernels check no index, so the faces are checked here and the vertices in `_checked`.
        if self.faces.shape[1:] != (3,) or self.faces.min() < 0:
            raise ValueError('faces must be F×3 vertex indices, counted from 0')
        self._vertices_needed = int(self.faces.max()) + 1
        self._nearness = np.zeros((camera.height * samples, camera.width * samples), np.float32)
        self._colour = np.zeros(self._nearness.shape, np.uint32)

    def render(
        self,
        vertices: np.ndarray,
        colours: np.ndarray,
        background: np.ndarray,
        projection: Projection | None = None,
    ) -> np.ndarray:
        """H×W×3 uint8 RGB of V×3 vertices with V×3 colours, before a background picture."""
        vertices = self._checked(vertices)
        lit = light(vertex_normals(vertices, self.faces), self._checked(colours, len(vertices)))
        self._draw(vertices, lit, projection)
        width, height = self.camera.width, self.camera.height
        picture = np.empty((height, width, 3), np.uint8)
        picture[:] = background
        samples = self._colour[..., None].view(np.uint8)
        rgba = cv2.resize(samples, (width, height), interpolation=cv2.INTER_AREA)
        nearness = nearest_samples(self._nearness, self.samples)
        _compose(picture, rgba, _shadows(nearness, self.camera.focal))
        return picture

    def depth(self) -> np.ndarray:
        """The last picture's H×W depth: z of each pixel's nearest sample, or 0 where empty."""
        nearness = nearest_samples(self._nearness, self.samples)
        return np.divide(1, nearness, out=np.zeros_like(nearness), where=nearness > 0)

    def visible(self, vertices: np.ndarray) -> np.ndarray:
        """Which of V×3 vertices are in the picture, with nothing in front of them."""
        vertices = self._checked(vertices)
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
        screen = to_screen(vertices, *(float(value) * self.samples for value in lens))
        self._nearness.view(np.uint8).fill(0)
        self._colour.view(np.uint8).fill(0)
        rasterise(screen, self.faces, lit, texture, mapping, self._nearness, self._colour)
        return screen

    def _checked(self, values: np.ndarray, count: int = 0) -> np.ndarray:
        count = count or max(len(values), self._vertices_needed)
        if values.shape != (count, 3):
            raise ValueError(f'expected {count}×3 values, one row a vertex, not {values.shape}')
        return np.ascontiguousarray(values, np.float32)


def encode_depth(depth: np.ndarray, near: float, far: float) -> np.ndarray:
    """H×W metres as H×W×3 grey: 255 at ``near``, falling to 1 at ``far``, and 0 where empty."""
    grey = np.clip(np.rint(1 + 254 * (far - depth) / (far - near)), 1, 255) * (depth > 0)
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=-1)


@njit(cache=True, nogil=True, fastmath=True)
def light(normals: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """V×3 colours under the lamp."""
    lit = np.empty(colours.shape, np.float32)
    for vertex in range(len(lit)):
        x, y, z = normals[vertex, 0], normals[vertex, 1], normals[vertex, 2]
        lamp = x * _LAMP[0] + y * _LAMP[1] + z * _LAMP[2]
        brightness = _AMBIENT + _DIFFUSE * max(lamp, 0) + _FACING * max(-z, 0)
        for channel in range(3):
            lit[vertex, channel] = min(colours[vertex, channel] * brightness, 255)
    return lit


def _shadows(nearness: np.ndarray, focal: float) -> np.ndarray:
    """The brightness left to each pixel, from H×W values of 1/z."""
    reach = min(max(1, round(_SHADOW_REACH * focal * float(nearness.max()))), _MAX_REACH)
    nearest = cv2.dilate(nearness, np.ones((2 * reach - 1,) * 2, np.uint8))
    return _darken(nearness, cv2.blur(nearest, (3, 3)))


@njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _darken(nearness: np.ndarray, around: np.ndarray) -> np.ndarray:
    zero, one, darkness = np.float32(0), np.float32(1), np.float32(_SHADOW_DARKNESS)
    brightness = np.empty_like(nearness)
    for row in range(nearness.shape[0]):
        for column in range(nearness.shape[1]):
            near = nearness[row, column]
            gap = np.float32(_SHADOW_GAP) * near * near + np.float32(1e-12)
            shadow = min(max((around[row, column] - near) / gap - one, zero), one)
            brightness[row, column] = one - darkness * shadow
    return brightness


@njit(cache=True, nogil=True, fastmath=True)
def _compose(picture: np.ndarray, rgba: np.ndarray, brightness: np.ndarray) -> None:
    """Lay an H×W×4 image, whose colours are multiplied by its alpha, over an H×W×3 picture."""
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            alpha = rgba[row, column, 3]
            if alpha > 0:
                lit, clear = int(256 * brightness[row, column]), 255 - alpha
                for channel in range(3):
                    front, back = rgba[row, column, channel], picture[row, column, channel]
                    picture[row, column, channel] = min(front * lit + back * clear >> 8, 255)
