"""Points that follow the skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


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
