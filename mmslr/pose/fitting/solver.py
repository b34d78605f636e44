"""One Gauss-Newton step for all the frames of a clip at once.

Smoothness ties each frame only to its neighbours, so the system is block-tridiagonal and its cost
is linear in the frames. The shape and the lens, which all frames share, are eliminated by a Schur
complement.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import lsq_linear

from mmslr.body import Points, Rig
from mmslr.body.camera import Camera
from mmslr.pose.fitting.jacobian import normal_equations
from mmslr.pose.fitting.priors import Priors, usual_focal
from mmslr.pose.fitting.rows import Rows

_LONGEST_TURN = 0.6  # radians a step, beyond which the linear model is not trusted
_LIMIT_WEIGHT = 1 / 0.02**2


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


class Solver:
    """Moves a rig so that the rows about ``points`` and the priors shrink together."""

    def __init__(self, rig: Rig, points: Points) -> None:
        self._rig, self._points = rig, points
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

        blocks += priors.precision
        gradient += (values - priors.mean) @ priors.precision
        excess = values - np.clip(values, priors.low, priors.high)
        gradient += _LIMIT_WEIGHT * excess
        diagonal = damping + _LIMIT_WEIGHT * (excess != 0)
        ties = np.square(fps / priors.speed)
        pull = ties * np.diff(values, axis=0)
        for frames, sign in ((slice(1, None), 1), (slice(-1), -1)):
            gradient[frames] += sign * pull
            diagonal[frames] += ties

        coupling = hessians[:, :size, size:].reshape(values.size, -1)
        sides = np.column_stack([gradient.ravel(), coupling] if fit_shape else [gradient.ravel()])
        solved = _solve_chain(blocks, diagonal, ties, sides)
        change, shared = -solved[:, 0], np.zeros(len(priors.shared_limit))
        if fit_shape:
            usual = usual_focal((state.camera.width, state.camera.height))
            now = np.r_[state.shape, np.log(state.camera.focal / usual)]
            # Errors repeat from frame to frame, so a long clip must not outweigh this prior.
            stiffness = len(values) * priors.shared_precision
            schur = hessians[:, size:, size:].sum(0) - coupling.T @ solved[:, 1:]
            slope = gradients[:, size:].sum(0) + stiffness * now + coupling.T @ change
            shared = _bounded_step(schur + np.diag(stiffness), slope, now, priors.shared_limit)
            change -= solved[:, 1:] @ shared

        change = change.reshape(values.shape)
        change /= np.maximum(np.abs(change).max(1, keepdims=True) / _LONGEST_TURN, 1)
        values = np.clip(values + change, priors.low - 0.05, priors.high + 0.05)
        angles = np.zeros_like(state.angles)
        angles[:, self._free] = values[:, 3:]
        zoom = float(np.exp(shared[-1]))
        camera = replace(state.camera, focal=state.camera.focal * zoom)
        return RigState(values[:, :3] * [1, 1, zoom], angles, state.shape + shared[:-1], camera)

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
