"""The rig's pose through a clip, before one camera."""

from dataclasses import dataclass, replace

import numpy as np

from mmslr.body.camera import Camera
from mmslr.body.points import Points
from mmslr.body.rig import Rig


@dataclass(frozen=True, eq=False)
class RigState:
    """T×3 positions of the pelvis in the camera's axes, T×J×3 angles and S shape values."""

    translation: np.ndarray
    angles: np.ndarray
    shape: np.ndarray
    camera: Camera

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, frames: slice | np.ndarray) -> 'RigState':
        return replace(self, translation=self.translation[frames], angles=self.angles[frames])

    def place(self, rig: Rig, points: Points) -> np.ndarray:
        """N points in the camera's axes: T×N×3."""
        moved = rig.pose(points, self.angles, self.shape)
        return moved + self.translation[:, None].astype(np.float32)
