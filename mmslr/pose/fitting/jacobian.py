"""Gauss-Newton's normal equations for a skinned skeleton, frame by frame.

A frame's unknowns are its translation, then its free angles, then the clip's shape and zoom.
"""

import numba
import numpy as np


@numba.njit(cache=True, fastmath=True, nogil=True)
def normal_equations(
    transforms: np.ndarray,
    turning: np.ndarray,
    first_angle: np.ndarray,
    parents: np.ndarray,
    joints: tuple[np.ndarray, np.ndarray],
    points: tuple[np.ndarray, np.ndarray, np.ndarray],
    rows: tuple[np.ndarray, ...],
) -> tuple[np.ndarray, np.ndarray]:
    """The T×U×U matrices JᵀWJ and the T×U vectors JᵀWr.

    ``transforms`` is T×J×3×4. ``turning`` (T×A×3) is the axis about which each free angle turns,
    and joint j owns the angles from ``first_angle[j]`` to ``first_angle[j + 1]``. ``joints`` and
    ``points`` hold rest positions and shape directions, and ``points`` also skinning weights.
    """
    first, second, direction, residual, weight, zoom = rows
    unknowns = 3 + turning.shape[1] + len(joints[1]) + 1
    hessians = np.zeros((len(transforms), unknowns, unknowns))
    gradients = np.zeros((len(transforms), unknowns))
    # The extra point, which never moves, is the camera.
    moves = np.zeros((len(points[0]) + 1, 3, unknowns))
    jacobian = np.empty((first.shape[1], unknowns))
    for frame in range(len(transforms)):
        _point_jacobian(
            moves, transforms[frame], turning[frame], first_angle, parents, joints, points
        )
        count = 0
        for row in range(first.shape[1]):
            if weight[frame, row] <= 0:
                continue
            root = np.sqrt(weight[frame, row])
            one, two = first[frame, row], second[frame, row]
            x, y, z = direction[frame, row, 0], direction[frame, row, 1], direction[frame, row, 2]
            for column in range(unknowns):
                jacobian[count, column] = root * (
                    x * (moves[one, 0, column] - moves[two, 0, column])
                    + y * (moves[one, 1, column] - moves[two, 1, column])
                    + z * (moves[one, 2, column] - moves[two, 2, column])
                )
            jacobian[count, -1] = root * zoom[frame, row]
            for column in range(unknowns):
                gradients[frame, column] += root * residual[frame, row] * jacobian[count, column]
            count += 1
        if count:
            np.dot(jacobian[:count].T, jacobian[:count], hessians[frame])
    return hessians, gradients


@numba.njit(cache=True, fastmath=True)
def _point_jacobian(
    moves: np.ndarray,
    transforms: np.ndarray,
    turning: np.ndarray,
    first_angle: np.ndarray,
    parents: np.ndarray,
    joints: tuple[np.ndarray, np.ndarray],
    points: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Fill ``moves`` (N×3×U) with how each point moves with each unknown."""
    (pivots, pivot_shapes), (rest, shapes, weights) = joints, points
    first_shape = 3 + len(turning)
    centres = np.empty((len(parents), 3))
    # A change of shape shifts a bone through its own pivot and through all those above it.
    shifts = np.zeros((len(parents), 3, len(shapes)))
    for joint, parent in enumerate(parents):
        for axis in range(3):
            centres[joint, axis] = transforms[joint, axis, 3]
            for other in range(3):
                centres[joint, axis] += transforms[joint, axis, other] * pivots[joint, other]
                above = transforms[parent, axis, other] if parent >= 0 else 1.0 * (axis == other)
                for shape in range(len(shapes)):
                    change = above - transforms[joint, axis, other]
                    shifts[joint, axis, shape] += change * pivot_shapes[shape, joint, other]
            for shape in range(len(shapes) if parent >= 0 else 0):
                shifts[joint, axis, shape] += shifts[parent, axis, shape]
    moves.fill(0)
    posed = np.empty(3)
    for point in range(len(rest)):
        for bone in range(len(parents)):
            share = weights[point, bone]
            if share == 0:
                continue
            for axis in range(3):
                moves[point, axis, axis] = 1
                posed[axis] = transforms[bone, axis, 3]
                for other in range(3):
                    posed[axis] += transforms[bone, axis, other] * rest[point, other]
                for shape in range(len(shapes)):
                    change = shifts[bone, axis, shape]
                    for other in range(3):
                        change += transforms[bone, axis, other] * shapes[shape, point, other]
                    moves[point, axis, first_shape + shape] += share * change
            joint = bone
            while joint >= 0:
                x = share * (posed[0] - centres[joint, 0])
                y = share * (posed[1] - centres[joint, 1])
                z = share * (posed[2] - centres[joint, 2])
                for angle in range(first_angle[joint], first_angle[joint + 1]):
                    moves[point, 0, 3 + angle] += turning[angle, 1] * z - turning[angle, 2] * y
                    moves[point, 1, 3 + angle] += turning[angle, 2] * x - turning[angle, 0] * z
                    moves[point, 2, 3 + angle] += turning[angle, 0] * y - turning[angle, 1] * x
                joint = parents[joint]
