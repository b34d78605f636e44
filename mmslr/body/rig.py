"""The shipped figure, a clothed adult."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from mmslr.body import skeleton
from mmslr.body.kinematics import chain, rotation_matrices
from mmslr.body.landmarks import SHOULDERS
from mmslr.body.points import Points

ASSET = Path(__file__).parent / 'assets' / 'rig.npz'
SHAPE_NAMES = (
    'masculine', 'build', 'shoulders', 'torso_length', 'arm_length', 'head_size', 'hand_size',
)  # fmt: skip
REGIONS = ('top', 'trousers', 'forearms', 'hands', 'neck', 'face', 'brows', 'eyes', 'lips', 'hair')
LANDMARKS = ('pose33', 'left_hand21', 'right_hand21', 'face68', 'wholebody133')

# Which of MediaPipe's 468 face points stands for each of the 68.
MEDIAPIPE_FACE68 = (
    127, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 356,
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,
    168, 197, 5, 4, 98, 97, 2, 326, 327,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181,
    78, 82, 13, 312, 308, 317, 14, 87,
)  # fmt: skip

Colour = Sequence[float] | np.ndarray
_IRIS_DEPTH = 0.002


@dataclass(frozen=True, eq=False)
class Rig:
    """In a frontal camera's axes: x to the signer's left, y down, z back. The pelvis is at 0.

    ``axes`` (J×3×3) holds each joint's three axes as rows, and ``regions`` has an index into
    ``REGIONS`` for each vertex. Shape values lie within ±1.
    """

    mesh: Points
    faces: np.ndarray
    regions: np.ndarray
    joints: Points
    axes: np.ndarray
    landmarks: Mapping[str, Points]

    joint_names: ClassVar = skeleton.JOINT_NAMES
    parents: ClassVar = skeleton.PARENTS
    limits: ClassVar = skeleton.LIMITS
    relaxed: ClassVar = skeleton.RELAXED
    shape_names: ClassVar = SHAPE_NAMES

    def joint(self, name: str) -> int:
        return self.joint_names.index(name)

    @property
    def shoulder_marks(self) -> Points:
        """Where an estimator sees the two shoulders. They follow the collars, not the arms."""
        joints = self.landmarks['wholebody133'][SHOULDERS]
        collars = [self.joint('left_collar'), self.joint('right_collar')]
        rest = joints.rest + np.array([(-0.013, -0.034, 0), (0.013, -0.034, 0)], np.float32)
        return Points(rest, joints.directions, np.eye(len(self.parents), dtype='f4')[collars])

    def region(self, *names: str) -> np.ndarray:
        """A mask of the vertices in any of these regions."""
        return np.isin(self.regions, [REGIONS.index(name) for name in names])

    def transforms(self, angles: np.ndarray, shape: np.ndarray | None = None) -> np.ndarray:
        """T×J×3 angles as each joint's T×J×3×4 transform from rest to posed."""
        rotations = rotation_matrices(np.einsum('tja,jab->tjb', angles, self.axes))
        return chain(rotations, self.joints.shaped(shape), self.parents)

    def pose(
        self, points: Points, angles: np.ndarray, shape: np.ndarray | None = None
    ) -> np.ndarray:
        """Where T×J×3 angles take N points: T×N×3."""
        return points.skin(self.transforms(angles, shape), shape)

    def paint(
        self,
        skin: Colour = (205, 160, 130),
        hair: Colour = (60, 42, 30),
        top: Colour = (50, 75, 120),
        trousers: Colour = (45, 45, 55),
        long_sleeves: bool = True,
    ) -> np.ndarray:
        """V×3 RGB colours, from 0 to 255."""
        palette = {
            'top': top,
            'trousers': trousers,
            'forearms': top if long_sleeves else skin,
            'brows': np.multiply(hair, 0.6) + np.multiply(skin, 0.2),
            'eyes': (215, 210, 205),
            'lips': np.multiply(skin, (0.88, 0.62, 0.66)),
            'hair': hair,
        }
        colours = np.array([palette.get(name, skin) for name in REGIONS], np.float32)[self.regions]
        eyes, depth = self.region('eyes'), self.mesh.rest[:, 2]
        colours[eyes & (depth < depth[eyes].min() + _IRIS_DEPTH)] = (40, 28, 22)
        return colours


@cache
def load_rig(detail: Literal['fine', 'coarse'] = 'fine') -> Rig:
    """The figure. ``coarse`` differs only in having fewer vertices, for small pictures."""
    with np.load(ASSET, allow_pickle=False) as asset:
        rest, directions, weights = (
            asset[name].astype(np.float32) for name in ('rest', 'directions', 'weights')
        )
        points = Points(rest, directions, weights / weights.sum(axis=1, keepdims=True))
        vertices = asset[f'{detail}_vertices']
        return Rig(
            mesh=points[vertices],
            faces=asset[f'{detail}_faces'].astype(np.int32),
            regions=asset['regions'][vertices],
            joints=points[asset['joints']],
            axes=asset['axes'],
            landmarks={name: points[asset[name]] for name in LANDMARKS},
        )
