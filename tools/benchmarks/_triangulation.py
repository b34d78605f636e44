"""Where calibrated cameras agree that a signer's points are."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmslr.body.landmarks import FOUND, Landmarks
from mmslr.safety import InputError

_FEWEST_CAMERAS = 3


@dataclass(frozen=True, eq=False)
class CalibratedCamera:
    """OpenCV's intrinsics, and the rotation and translation from the world, in metres."""

    video: Path
    matrix: np.ndarray
    distortions: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray

    def sees(self, points: np.ndarray) -> np.ndarray:
        """...×3 points of the world, in this camera's axes."""
        return points @ self.rotation.T + self.translation

    def directions(self, pixels: np.ndarray) -> np.ndarray:
        """The world's unit vector toward each of ...×2 pixels."""
        flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), self.matrix, self.distortions)
        rays = np.ones((*pixels.shape[:-1], 3))
        rays[..., :2] = flat.reshape(pixels.shape)
        return rays @ self.rotation / np.linalg.norm(rays, axis=-1, keepdims=True)


def read_cameras(folder: Path) -> list[CalibratedCamera]:
    """``cameras.json`` describes each ``NAME.mp4`` of the folder under its name."""
    path, keys = folder / 'cameras.json', ('matrix', 'distortions', 'rotation', 'translation')
    try:
        return [
            CalibratedCamera(folder / f'{name}.mp4', *(np.array(camera[key]) for key in keys))
            for name, camera in json.loads(path.read_bytes()).items()
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f'{path}: {error}. Give each camera its {", ".join(keys)}.') from error


def triangulate(cameras: Sequence[CalibratedCamera], seen: Sequence[Landmarks]) -> np.ndarray:
    """T×133×3: the point nearest to every camera's ray, or NaN where too few cameras see it."""
    shape = seen[0].confidence.shape
    normal, side, votes = np.zeros((*shape, 3, 3)), np.zeros((*shape, 3)), np.zeros(shape)
    for camera, landmarks in zip(cameras, seen, strict=True):
        found, rays = landmarks.confidence >= FOUND, camera.directions(landmarks.pixels)
        across_ray = np.eye(3) - rays[..., :, None] * rays[..., None, :]
        across_ray[~found] = 0
        normal += across_ray
        side += across_ray @ (-camera.translation @ camera.rotation)
        votes += found
    points, enough = np.full((*shape, 3), np.nan), votes >= _FEWEST_CAMERAS
    points[enough] = np.linalg.solve(normal[enough], side[enough, :, None])[..., 0]
    return points
