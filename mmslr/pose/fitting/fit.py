"""The schedule of the fit, and its windows on a long recording."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from threadpoolctl import ThreadpoolController

from mmslr.body import Rig
from mmslr.body.camera import Camera
from mmslr.body.landmarks import SHOULDERS, Landmarks
from mmslr.body.motion import RigState
from mmslr.pose.fitting.contact import contact_rows, forearm_rows, front_surfaces
from mmslr.pose.fitting.hands import likely_angles, with_lost_hands
from mmslr.pose.fitting.solver import Solver
from mmslr.pose.fitting.terms import Evidence, Rows, rig_landmarks, steady_depth, usual_focal

WINDOW = 320  # frames solved together, which bounds the memory
_OVERLAP = 32
_THREAD_POOLS = ThreadpoolController()


class _Step(NamedTuple):
    slack: float  # widens every error, so that a poor first guess is not taken for outliers
    damping: float
    reach: float  # of contact, in metres; 0 until the hands are roughly in place


_SCHEDULE = [
    *[_Step(slack, 3, 0) for slack in (12, 12, 8, 8, 5, 4, 3, 2, 1.5, 1)],
    *[_Step(1, 10, reach) for reach in (0.05, 0.05, 0.05, 0.04, 0.04, 0.03, 0.03)],
    *[_Step(1, damping, 0.03) for damping in (30, 100, 300)],
]
# A shorter schedule, for new frames that start from the fit of the frame before.
_FOLLOWING = [*[_Step(slack, 3, 0) for slack in (8, 3, 1)], _Step(1, 10, 0.04)]


def fit_rig(rig: Rig, landmarks: Landmarks, size: tuple[int, int], fps: float) -> RigState:
    """Pose the rig in every frame of this ``size``, with one shape and one lens for them all."""
    frames, landmarks = len(landmarks), with_lost_hands(landmarks, fps)
    state = _first_guess(rig, landmarks, Camera(*size, _likeliest_focal(rig, landmarks, size)))
    if not landmarks.body_found.any():
        return replace(state, angles=np.tile(rig.relaxed, (frames, 1, 1)))
    if frames <= WINDOW:
        return _solve(rig, state, landmarks, fps, fit_shape=True)

    seen = np.flatnonzero(landmarks.body_found)
    stride = -(-len(seen) // (WINDOW // 4))
    sample = seen[::stride]
    shared = _solve(rig, state[sample], landmarks[sample], fps / stride, fit_shape=True)
    guess = replace(_first_guess(rig, landmarks, shared.camera), shape=shared.shape)
    for start in range(0, frames - _OVERLAP, WINDOW - _OVERLAP):
        window = slice(start, start + WINDOW)
        part = _solve(rig, guess[window], landmarks[window], fps, fit_shape=False)
        share = np.minimum((np.arange(len(part)) + 0.5) / _OVERLAP, 1) if start else np.ones(WINDOW)
        state.translation[window] += share[:, None] * (part.translation - state.translation[window])
        state.angles[window] += share[:, None, None] * (part.angles - state.angles[window])
    return replace(state, shape=shared.shape, camera=shared.camera)


def follow_rig(rig: Rig, earlier: RigState, landmarks: Landmarks, fps: float) -> RigState:
    """``fit_rig`` in a fifth of the steps, given the fit of the first frames of ``landmarks``."""
    state = earlier[np.minimum(np.arange(len(landmarks)), len(earlier) - 1)]
    focal = _likeliest_focal(rig, landmarks, (state.camera.width, state.camera.height))
    # A hand can close between two frames, and the fit could not follow it from the open one.
    new, fingers = slice(len(earlier), None), rig.finger_joints
    bends = likely_angles(rig, landmarks[new])[:, fingers, 0]
    state.angles[new, fingers, 0] = bends
    return _solve(rig, state, with_lost_hands(landmarks, fps), fps, True, _FOLLOWING, focal)


def _likeliest_focal(rig: Rig, landmarks: Landmarks, size: tuple[int, int]) -> float:
    scales = _pixels_per_metre(rig, landmarks, size[1])
    return usual_focal(size, float(np.median(scales)) if len(scales) else None)


# NumPy and SciPy each have BLAS threads. On blocks this small they only spin, and starve the rest.
@_THREAD_POOLS.wrap(limits=1, user_api='blas')
def _solve(
    rig: Rig,
    state: RigState,
    landmarks: Landmarks,
    fps: float,
    fit_shape: bool,
    schedule: Sequence[_Step] = _SCHEDULE,
    focal: float | None = None,
) -> RigState:
    marks, likely = rig_landmarks(rig), likely_angles(rig, landmarks)
    solver = Solver(rig, marks, focal or state.camera.focal)
    for step in schedule:
        transforms = rig.transforms(state.angles, state.shape)
        points, head, trunk = (
            part.skin(transforms, state.shape) + state.translation[:, None]
            for part in (marks, *front_surfaces(rig))
        )
        evidence = Evidence(landmarks, state)
        rows = evidence.reprojection(points, step.slack)
        rows.append(evidence.relative_depth(points, min(step.slack, 3)))
        if step.slack <= 4:
            rows += [evidence.hand_size(points), forearm_rows(points)]
        if step.reach:
            rows.append(steady_depth(points, fps))
            rows += contact_rows(points, head, trunk, evidence.hands_found, fps, step.reach)
        with_shape = fit_shape and step.slack <= 4
        state = solver.step(
            state, transforms, Rows.join(rows), likely, fps, step.damping, with_shape
        )
    return state


def _first_guess(rig: Rig, landmarks: Landmarks, camera: Camera) -> RigState:
    """Upright at the distance that the shoulders give, with the forearms forward."""
    frames = np.arange(len(landmarks))
    angles = likely_angles(rig, landmarks)
    # An arm that points at the camera looks like one that points away. Signers' arms are in front.
    angles[:, [rig.joint('left_elbow'), rig.joint('right_elbow')], 0] = 0.7
    translation = np.tile([0.0, 0.3, 2.0], (len(frames), 1))
    seen = np.flatnonzero(landmarks.body_found)
    if len(seen):
        shoulders = rig_landmarks(rig).rest[SHOULDERS]
        pixels = landmarks.pixels[seen][:, SHOULDERS]
        distance = camera.focal / _pixels_per_metre(rig, landmarks, camera.height)
        pelvis = camera.unproject(pixels.mean(1), distance) - shoulders.mean(0)
        angles[:, 0, 1] = _shoulders_yaw(landmarks)
        translation = np.column_stack([np.interp(frames, seen, axis) for axis in pelvis.T])
    return RigState(translation, angles, np.zeros(len(rig.shape_names)), camera)


def _shoulder_lines(landmarks: Landmarks) -> np.ndarray:
    """N×3, in pixels: from the right shoulder to the left, in each frame that shows them."""
    seen = landmarks[landmarks.body_found]
    left, right = seen.points[:, SHOULDERS].swapaxes(0, 1)
    return left - right


def _shoulders_yaw(landmarks: Landmarks) -> float:
    across, _, away = np.median(_shoulder_lines(landmarks), axis=0)
    return float(np.arctan2(-away, max(across, 0)))


def _pixels_per_metre(rig: Rig, landmarks: Landmarks, height: int) -> np.ndarray:
    """The scale that the shoulders give, in each frame that shows them."""
    widths = median_filter(np.linalg.norm(_shoulder_lines(landmarks), axis=1), 5, mode='nearest')
    left, right = rig.shoulder_marks.rest
    return np.maximum(widths, 0.02 * height) / np.linalg.norm(left - right)
