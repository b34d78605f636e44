"""One Gauss-Newton step for all the frames of a clip at once.

Smoothness ties each frame only to its neighbours, so the system is block-tridiagonal and its cost
is linear in the frames. The shape, the lens and the camera's angles, which all frames share, are
eliminated by a Schur complement.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, lapack
from scipy.optimize import lsq_linear

from mmslr.body import Points, Rig
from mmslr.body.state import RigState
from mmslr.pose.fitting.jacobian import normal_equations
from mmslr.pose.fitting.priors import Priors, usual_focal
from mmslr.pose.fitting.rows import Rows
from mmslr.pose.fitting.stance import Stance

_LONGEST_TURN = 0.6  # radians a step, beyond which the linear model is not trusted
_LIMIT_WEIGHT = 1 / 0.02**2
_PELVIS = slice(3, 6)  # its angles, among a frame's values


class Solver:
    """Moves a rig so that the rows about ``points`` and the priors shrink together.

    ``focal`` is the likeliest focal length.
    """

    def __init__(self, rig: Rig, points: Points, focal: float | None = None) -> None:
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

        return normal_equations(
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
        fps: float,
        damping: float,
        fit_shape: bool,
    ) -> RigState:
        """``transforms`` are those of ``state``."""
        priors = self._priors
        hessians, gradients = self.linearise(state, transforms, rows)
        values = np.hstack([state.translation, state.angles[:, self._free]])
        size = values.shape[1]
        blocks, gradient = hessians[:, :size, :size], gradients[:, :size]

        stance, mean = Stance.of(values[:, _PELVIS]), priors.mean.copy()
        mean[_PELVIS] = stance.pelvis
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
        usual = self._focal or usual_focal((state.camera.width, state.camera.height))
        now = np.r_[state.shape, np.log(state.camera.focal / usual), stance.angles]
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
