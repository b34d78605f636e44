"""Cameras around one utterance."""

from collections.abc import Callable, Iterator

import numpy as np

from mmslr.body import Points, load_rig
from mmslr.generated.script import Utterance
from mmslr.rendering import Camera, Renderer, encode_depth, view_rotation
from mmslr.structures import View

KEYPOINT_LAYOUT = 'wholebody133:xyz'

# Every camera aims at the middle of the signing space, given from the base of the neck, and sees
# this many metres across there. The frame is tight, since the hands need every pixel.
_AIM = np.array([0, 0.03, -0.2])
_DISTANCE, _FIELD = 1.8, 0.68
_DEPTH_REACH = 0.5  # metres before and behind the aim
_LARGEST_FOR_COARSE_MESH = 96
_BATCH_FRAMES = 64


class Studio:
    """Films an utterance in square pictures of ``size`` pixels.

    ``distance`` scales how far away the cameras stand. Their lens stays the same.
    """

    def __init__(self, utterance: Utterance, size: int, distance: float = 1.0) -> None:
        self._distance = distance * _DISTANCE
        self.rig = load_rig('coarse' if size <= _LARGEST_FOR_COARSE_MESH else 'fine')
        self.camera = Camera(size, size, focal=size * _DISTANCE / _FIELD)
        signer = utterance.signer
        self._shape = signer.shape
        self._transforms = self.rig.transforms(utterance.angles(), signer.shape)
        self._aim = self.rig.joints.shaped(signer.shape)[self.rig.joint('neck')] + _AIM
        self._colours, self._background = signer.colours(self.rig), signer.background(size)
        self._renderer = Renderer(self.rig.faces, self.camera)

    def locate(self, points: Points, view: View) -> np.ndarray:
        """Where N points of the rig truly are: T×N×3, in metres from the camera of ``view``."""
        rotation = view_rotation(view)
        transforms = rotation @ self._transforms
        transforms[..., 3] += (0, 0, self._distance) - rotation @ self._aim
        return points.skin(transforms, self._shape)

    def pictures(self, view: View) -> Iterator[np.ndarray]:
        return self._film(view, self._picture)

    def depth_pictures(self, view: View) -> Iterator[np.ndarray]:
        return self._film(view, self._depth_picture)

    def keypoints(self, view: View) -> np.ndarray:
        """T×133×3, hidden or not. x and y are pixels, and z is on their scale, 0 at the aim."""
        points = self.locate(self.rig.landmarks['wholebody133'], view)
        depth = (points[..., 2:] - self._distance) * self.camera.focal / self._distance
        return np.concatenate([self.camera.project(points), depth], axis=-1).astype(np.float32)

    def _film(self, view: View, draw: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        # In batches: taking turns with a video encoder at every frame makes both much slower.
        vertices = self.locate(self.rig.mesh, view)
        for first in range(0, len(vertices), _BATCH_FRAMES):
            yield from [draw(frame) for frame in vertices[first : first + _BATCH_FRAMES]]

    def _picture(self, vertices: np.ndarray) -> np.ndarray:
        return self._renderer.render(vertices, self._colours, self._background)

    def _depth_picture(self, vertices: np.ndarray) -> np.ndarray:
        self._picture(vertices)
        near, far = self._distance - _DEPTH_REACH, self._distance + _DEPTH_REACH
        return encode_depth(self._renderer.depth(), near, far)
