"""The shipped rig, a clothed adult: its skeleton, forward kinematics and skinning.

A joint's three angles are one rotation vector, in radians. In the trunk its axes are x, y and z.
In an arm they are bend (forward, or toward the palm), spread (upward, or toward the thumb) and
twist, mirrored so that equal angles on the two sides give mirror images.

``JOINT_NAMES`` lists the 45 joints in order: 5 in the trunk, then 20 in the left arm and hand, and
20 in the right. ``SHAPE_NAMES`` lists the 7 values of a body's shape, each within ±1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import scipy  # It loads each of its parts on first use.

from mmslr.body.landmarks import SHOULDERS

SIDES = ('left', 'right')
FINGERS = ('thumb', 'index', 'middle', 'ring', 'pinky')

_Range = tuple[float, float]
_LOCKED = (0.0, 0.0)


class _Joint(NamedTuple):
    parent: str
    limits: tuple[_Range, _Range, _Range]
    relaxed: tuple[float, float, float] = (0, 0, 0)


_TRUNK = {
    'pelvis': _Joint('', ((-0.8, 0.8), (-np.pi, np.pi), (-0.8, 0.8))),
    'spine': _Joint('pelvis', ((-0.2, 0.4), (-0.35, 0.35), (-0.25, 0.25))),
    'chest': _Joint('spine', ((-0.2, 0.3), (-0.35, 0.35), (-0.2, 0.2))),
    'neck': _Joint('chest', ((-0.4, 0.5), (-0.5, 0.5), (-0.35, 0.35))),
    'head': _Joint('neck', ((-0.6, 0.5), (-0.8, 0.8), (-0.35, 0.35))),
}
_ARM = {
    'collar': _Joint('chest', ((-0.25, 0.4), (-0.15, 0.5), _LOCKED)),
    'shoulder': _Joint('collar', ((-0.9, 2.3), (-1.3, 1.7), (-1.7, 1.7)), (-0.05, -0.55, 0)),
    'elbow': _Joint('shoulder', ((-0.75, 1.95), _LOCKED, _LOCKED), (-0.45, 0, 0)),
    'forearm': _Joint('elbow', (_LOCKED, _LOCKED, (-1.9, 1.9))),
    'wrist': _Joint('forearm', ((-1.3, 1.3), (-0.7, 0.45), _LOCKED)),
    'thumb1': _Joint('wrist', ((-0.7, 1.0), (-0.8, 0.7), (-0.6, 0.6)), (0.1, -0.1, 0)),
    'thumb2': _Joint('thumb1', ((-0.4, 1.1), (-0.3, 0.3), _LOCKED), (0.15, 0, 0)),
    'thumb3': _Joint('thumb2', ((-0.5, 1.4), _LOCKED, _LOCKED), (0.15, 0, 0)),
}
for _finger in FINGERS[1:]:
    _ARM[f'{_finger}1'] = _Joint('wrist', ((-0.5, 1.6), (-0.5, 0.5), _LOCKED), (0.25, 0, 0))
    _ARM[f'{_finger}2'] = _Joint(f'{_finger}1', ((-0.1, 1.9), _LOCKED, _LOCKED), (0.4, 0, 0))
    _ARM[f'{_finger}3'] = _Joint(f'{_finger}2', ((-0.1, 1.4), _LOCKED, _LOCKED), (0.2, 0, 0))

_JOINTS = _TRUNK | {
    f'{side}_{name}': joint._replace(parent=f'{side}_{joint.parent}')
    if joint.parent in _ARM
    else joint
    for side in SIDES
    for name, joint in _ARM.items()
}

JOINT_NAMES = tuple(_JOINTS)
PARENTS = np.array([JOINT_NAMES.index(j.parent) if j.parent else -1 for j in _JOINTS.values()])
_LIMITS = np.array([joint.limits for joint in _JOINTS.values()], np.float32)
RELAXED = np.array([joint.relaxed for joint in _JOINTS.values()], np.float32)


ASSET = Path(__file__).parent / 'assets' / 'rig.npz'
SHAPE_NAMES = (
    'masculine', 'build', 'shoulders', 'torso_length', 'arm_length', 'head_size', 'hand_size',
)  # fmt: skip
REGIONS = ('top', 'trousers', 'forearms', 'hands', 'neck', 'face', 'brows', 'eyes', 'lips', 'hair')
_LANDMARKS = ('left_hand21', 'right_hand21', 'wholebody133')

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
class Points:
    """Vertices, joints or landmarks.

    ``rest`` is N×3, in metres. ``directions`` (S×N×3) moves them with the body's shape, and
    ``weights`` (N×J) ties them to the joints.
    """

    rest: np.ndarray
    directions: np.ndarray
    weights: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence['Points']) -> 'Points':
        return cls(
            np.concatenate([part.rest for part in parts]),
            np.concatenate([part.directions for part in parts], axis=1),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.rest)

    def __getitem__(self, chosen: Sequence[int] | np.ndarray | slice) -> 'Points':
        return Points(self.rest[chosen], self.directions[:, chosen], self.weights[chosen])

    def shaped(self, shape: np.ndarray | None) -> np.ndarray:
        """The N×3 rest positions on a body with these S shape values."""
        return self.rest if shape is None else self.rest + np.tensordot(shape, self.directions, 1)

    def skin(self, transforms: np.ndarray, shape: np.ndarray | None = None) -> np.ndarray:
        """Linear blend skinning by T×J×3×4 transforms, as one matrix product. Gives T×N×3."""
        homogeneous = np.ones((4, len(self)), np.float32)
        homogeneous[:3] = self.shaped(shape).T
        blend = (self.weights.T[:, None] * homogeneous).reshape(-1, len(self))
        rows = transforms.transpose(0, 2, 1, 3).reshape(-1, len(blend)).astype(np.float32)
        return np.ascontiguousarray((rows @ blend).reshape(-1, 3, len(self)).transpose(0, 2, 1))


@dataclass(frozen=True, eq=False)
class Rig:
    """A skinned mesh with its skeleton and landmarks.

    It is in a frontal camera's axes: x to the signer's left, y down, z back. The pelvis is at 0.
    ``axes`` (J×3×3) holds each joint's three axes as rows, and ``regions`` has an index into
    ``REGIONS`` for each vertex.
    """

    mesh: Points
    faces: np.ndarray
    regions: np.ndarray
    joints: Points
    axes: np.ndarray
    landmarks: Mapping[str, Points]

    joint_names: ClassVar = JOINT_NAMES
    parents: ClassVar = PARENTS
    limits: ClassVar = _LIMITS
    relaxed: ClassVar = RELAXED
    shape_names: ClassVar = SHAPE_NAMES

    def joint(self, name: str) -> int:
        return self.joint_names.index(name)

    @property
    def finger_joints(self) -> list[int]:
        """The joints of all fingers but the thumbs."""
        names = enumerate(self.joint_names)
        return [joint for joint, name in names if name.split('_')[-1][:-1] in FINGERS[1:]]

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
        rotations = _rotation_matrices(np.einsum('tja,jab->tjb', angles, self.axes))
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
            landmarks={name: points[asset[name]] for name in _LANDMARKS},
        )


def chain(rotations: np.ndarray, pivots: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """The T×J×3×4 transforms from rest to posed, when each joint turns about its pivot.

    ``rotations`` is T×J×3×3, ``pivots`` is J×3, and a parent comes before its children.
    """
    transforms = np.zeros((*rotations.shape[:2], 4, 4))
    transforms[..., :3, :3] = rotations
    transforms[..., :3, 3] = pivots - np.einsum('tjab,jb->tja', rotations, pivots)
    transforms[..., 3, 3] = 1
    for joint, parent in enumerate(parents[1:], 1):
        transforms[:, joint] = transforms[:, parent] @ transforms[:, joint]
    return transforms[..., :3, :]


def _rotation_matrices(vectors: np.ndarray) -> np.ndarray:
    """...×3 rotation vectors as ...×3×3 matrices."""
    rotations = scipy.spatial.transform.Rotation.from_rotvec(vectors.reshape(-1, 3))
    return rotations.as_matrix().reshape(*vectors.shape, 3)
