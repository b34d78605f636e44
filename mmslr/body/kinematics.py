"""Forward kinematics."""

import numpy as np
import scipy  # It loads each of its parts on first use.


def rotation_matrices(vectors: np.ndarray) -> np.ndarray:
    """...×3 rotation vectors as ...×3×3 matrices."""
    rotations = scipy.spatial.transform.Rotation.from_rotvec(vectors.reshape(-1, 3))
    return rotations.as_matrix().reshape(*vectors.shape, 3)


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
