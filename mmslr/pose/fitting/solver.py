"""One Gauss-Newton step for all the frames of a clip at once.

Smoothness ties each frame only to its neighbours, so the system is block-tridiagonal and its cost
is linear in the frames. The shape, the lens and the camera's angles, which all frames share, are
eliminated by a Schur complement.
"""

from dataclasses import replace
from typing import NamedTuple

import numba
import numpy as np
from scipy.linalg import block_diag, lapack
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from mmslr.body import Points, Rig
from mmslr.body.camera import pelvis_view, view_rotation
from mmslr.body.motion import RigState
from mmslr.pose.fitting.terms import Priors, Rows
from mmslr.structures import View

_NUDGE = 1e-3  # radians, the step of a finite difference

_LONGEST_TURN = 0.6  # radians a step, beyond which the linear model is not trusted
_LIMIT_WEIGHT = 1 / 0.02**2
_PELVIS = slice(3, 6)  # its angles, among a frame's values


class Solver:
    """Moves a rig so that the rows about ``points`` and the priors shrink together.

    ``focal`` is the likeliest focal length.
    """

    def __init__(self, rig: Rig, points: Points, focal: float) -> None:
        self._rig, self._points, self._focal = rig, points, focal
        self._free = rig.limits[..., 0] < rig.limits[..., 1]
        self._priors = Priors.of(rig, self._free)

    def linearise(
        self, state: RigState, transforms: np.ndarray, rows: Rows
    ) -> tuple[np.ndarray, np.ndarray]:
        """JᵀWJ and JᵀWr of each frame, over translation, free angles, shape and zoom."""
        rig, points = self._rig, self._points

        def double(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(array, np.float64)

        return _normal_equations(
            double(transforms),
            double(self._turning_axes(state.angles, transforms)),
            np.concatenate([[0], np.cumsum(self._free.sum(1))]),
            rig.parents,
            (double(rig.joints.shaped(state.shape)), double(rig.joints.directions)),
            (double(points.shaped(state.shape)), double(points.directions), double(points.weights)),
            tuple(rows),
        )

    def step(
        self,
        state: RigState,
        transforms: np.ndarray,
        rows: Rows,
        likely: np.ndarray,
        fps: float,
        damping: float,
        fit_shape: bool,
    ) -> RigState:
        """One damped Gauss-Newton step from ``state``, whose joint ``transforms`` are given.

        The priors on the joints are centred on the T×J×3 ``likely`` angles.
        """
        priors = self._priors
        hessians, gradients = self.linearise(state, transforms, rows)
        values = np.hstack([state.translation, state.angles[:, self._free]])
        size = values.shape[1]
        blocks, gradient = hessians[:, :size, :size], gradients[:, :size]

        stance = _Stance.of(values[:, _PELVIS])
        mean = np.hstack([state.translation, likely[:, self._free]])
        mean[:, _PELVIS] = stance.pelvis
        strain = (values - mean) @ priors.precision
        blocks += priors.precision
        gradient += strain
        excess = values - np.clip(values, priors.low, priors.high)
        gradient += _LIMIT_WEIGHT * excess
        diagonal = damping + _LIMIT_WEIGHT * (excess != 0)
        ties = np.square(fps / priors.speed)
        pull = ties * np.diff(values, axis=0)
        for frames, sign in ((slice(1, None), 1), (slice(-1), -1)):
            gradient[frames] += sign * pull
            diagonal[frames] += ties

        # The shared values: the shape and the zoom, and then the camera's two angles.
        now = np.r_[state.shape, np.log(state.camera.focal / self._focal), stance.angles]
        on_camera = -priors.precision[:, _PELVIS] @ stance.slope
        coupling = np.dstack([hessians[:, :size, size:], np.tile(on_camera, (len(values), 1, 1))])
        curvature = block_diag(
            hessians[:, size:, size:].sum(0), -len(values) * stance.slope.T @ on_camera[_PELVIS]
        )
        slope = np.r_[gradients[:, size:].sum(0), -strain[:, _PELVIS].sum(0) @ stance.slope]
        # Errors repeat from frame to frame, so a long clip must not outweigh this prior.
        stiffness = len(values) * priors.shared_precision
        curvature += np.diag(stiffness)
        slope += stiffness * now

        free = slice(None) if fit_shape else slice(-len(stance.angles), None)
        coupling = coupling.reshape(values.size, -1)[:, free]
        solved = _solve_chain(blocks, diagonal, ties, np.column_stack([gradient.ravel(), coupling]))
        change, shared = -solved[:, 0], np.zeros(len(now))
        shared[free] = _bounded_step(
            curvature[free, free] - coupling.T @ solved[:, 1:],
            slope[free] + coupling.T @ change,
            now[free],
            priors.shared_limit[free],
        )
        change -= solved[:, 1:] @ shared[free]

        change = change.reshape(values.shape)
        change /= np.maximum(np.abs(change).max(1, keepdims=True) / _LONGEST_TURN, 1)
        values = np.clip(values + change, priors.low - 0.05, priors.high + 0.05)
        angles = np.zeros_like(state.angles)
        angles[:, self._free] = values[:, 3:]
        shape, zoom = state.shape + shared[:-3], float(np.exp(shared[-3]))
        camera = replace(state.camera, focal=state.camera.focal * zoom)
        return RigState(values[:, :3] * [1, 1, zoom], angles, shape, camera)

    def _turning_axes(self, angles: np.ndarray, transforms: np.ndarray) -> np.ndarray:
        """T×A×3: the angular velocity of a joint per unit of each free angle."""
        joints = np.nonzero(self._free)[0]
        vectors = (angles.swapaxes(0, 1) @ self._rig.axes)[joints].swapaxes(0, 1)
        axes = self._rig.axes[self._free]
        angle = np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-4
        once = np.cross(vectors, axes)
        # The right Jacobian of the exponential map.
        local = axes - (1 - np.cos(angle)) / angle**2 * once
        local += (angle - np.sin(angle)) / angle**3 * np.cross(vectors, once)
        return (transforms[:, joints, :, :3] @ local[..., None])[..., 0]


def _bounded_step(
    hessian: np.ndarray, slope: np.ndarray, now: np.ndarray, limit: np.ndarray
) -> np.ndarray:
    """Newton's step that keeps ``now`` within ±``limit``."""
    root = np.linalg.cholesky(hessian)
    return lsq_linear(root.T, -np.linalg.solve(root, slope), (-limit - now, limit - now), 'bvls').x


def _solve_chain(
    blocks: np.ndarray, diagonal: np.ndarray, ties: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """Solve with T×P×P ``blocks`` plus a T×P ``diagonal``, and −``ties`` between neighbours."""
    inverses = blocks + diagonal[:, :, None] * np.eye(len(ties))
    solved = sides.reshape(*diagonal.shape, -1).copy()
    both, ties = np.outer(ties, ties), ties[:, None]
    for frame, block in enumerate(inverses):
        if frame:
            block -= both * inverses[frame - 1]
            solved[frame] += ties * solved[frame - 1]
        root = lapack.dtrtri(lapack.dpotrf(block, lower=True)[0], lower=True)[0]
        block[:] = root.T @ root
        solved[frame] = block @ solved[frame]
    for frame in reversed(range(len(solved) - 1)):
        solved[frame] += inverses[frame] @ (ties * solved[frame + 1])
    return solved.reshape(sides.shape)


class _Stance(NamedTuple):
    """The camera's pitch and yaw, which hold through a clip while the signer sways about them.

    ``angles`` are those two, in radians. ``pelvis`` holds the three angles that an upright signer
    then has, and ``slope`` (3×2) how they change with the camera's.
    """

    angles: np.ndarray
    pelvis: np.ndarray
    slope: np.ndarray

    @classmethod
    def of(cls, pelvis: np.ndarray) -> '_Stance':
        """The stance in the middle of a clip's T×3 angles of the pelvis."""
        view = pelvis_view(pelvis)
        angles = np.radians([view.pitch, view.yaw])
        upright = _upright(angles)
        nudged = [_upright(angles + nudge) for nudge in _NUDGE * np.eye(2)]
        return cls(angles, upright, (nudged - upright).T / _NUDGE)


def _upright(angles: np.ndarray) -> np.ndarray:
    pitch, yaw = np.degrees(angles)
    return Rotation.from_matrix(view_rotation(View(yaw, pitch))).as_rotvec()


@numba.njit(cache=True, fastmath=True, nogil=True)
def _normal_equations(
    transforms: np.ndarray,
    turning: np.ndarray,
    first_angle: np.ndarray,
    parents: np.ndarray,
    joints: tuple[np.ndarray, np.ndarray],
    points: tuple[np.ndarray, np.ndarray, np.ndarray],
    rows: tuple[np.ndarray, ...],
) -> tuple[np.ndarray, np.ndarray]:
    """The T×U×U matrices JᵀWJ and the T×U vectors JᵀWr of a skinned skeleton.

    A frame's U unknowns are its translation, then its free angles, then the clip's shape and zoom.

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
