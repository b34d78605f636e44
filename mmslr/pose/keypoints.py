"""The keypoints that a recognizer reads, from landmarks and from a fitted body.

Every array is T×133×C, in COCO-WholeBody's order and with a confidence last.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmslr.body import load_rig
from mmslr.body.landmarks import BODY, FACE, NOSE, SHOULDERS, Landmarks
from mmslr.body.motion import Motion, rig_motion
from mmslr.media import Keypoints
from mmslr.media.footage import ASSUMED_FPS, Footage
from mmslr.pose.estimators import PoseEstimator
from mmslr.pose.recovery import BodyRecovery, RigFit
from mmslr.pose.tracker import without_depth_bias
from mmslr.structures import Clip, Layout, Timeline
from mmslr.structures.adapting import join_hands_to_arms

PIXEL_LAYOUT, BODY_LAYOUT = 'wholebody133:xyc', 'wholebody133:xyzc'
# Raise this when the estimator or the fit changes, so that no corpus mixes old and new joints.
FIT_VERSION = 6

# The made-up picture in which lifted points lie, and the shoulders' width in it.
_SIDE, _SHOULDER_PIXELS = 1000, 300
# MediaPipe Holistic's depth is about twice too large for the body, though not for the hands.
_HOLISTIC_BODY_GAIN = 0.5

_QUARTER_TURN = np.array([[0, 1], [-1, 0]])
# In shoulder widths. A camera from above sees a shorter neck, which may point anywhere.
_LEAST_NECK = 0.3


def find_keypoints(
    clip: Clip,
    whole: Footage,
    estimator: PoseEstimator,
    fit: BodyRecovery | None = None,
    rate: float | None = None,
    depth: bool = False,
    skim: bool = False,
) -> Keypoints:
    """Keypoints for every frame of the footage: in metres with a ``fit``, and else in pixels.

    With ``depth``, those pixels come with the estimator's own z. With ``skim``, the face may be
    missing.
    """
    footage = whole.thinned(rate) if rate else whole
    landmarks = estimator.skim(footage) if skim else estimator.estimate(footage)
    timeline = Timeline(whole.timeline.times[whole.indices], whole.timeline.fps)
    moments = np.interp(whole.indices, footage.indices, np.arange(len(footage)))

    def in_every_frame(points: np.ndarray, name: str) -> Keypoints:
        layout = Layout.parse(name)
        filled, _ = Keypoints(points, layout, timeline).read(moments, layout)
        return Keypoints(filled, layout, timeline)

    found = flat = in_every_frame(pixel_points(footage, landmarks), PIXEL_LAYOUT)
    if isinstance(fit, RigFit):
        # The fit starts from a body that stands upright.
        turn = upright_turn(landmarks.pixels, landmarks.confidence > 0)
        centre = np.divide(footage.size, 2)
        if turn[0, 0] != 1:
            landmarks = replace(landmarks, pixels=(landmarks.pixels - centre) @ turn + centre)
    if fit:
        with tempfile.TemporaryDirectory(prefix='mmslr-') as scratch:
            motion = fit.recover(clip, footage, landmarks, Path(scratch))
        found = in_every_frame(body_points(motion, landmarks), BODY_LAYOUT)
    elif depth:
        found = in_every_frame(depth_points(landmarks), BODY_LAYOUT)
    return replace(found, pixels=flat.points)


def upright_turn(places: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """The 2×2 of the quarter turns that put the head of T×K×2 ``places`` above its shoulders.

    It is the identity unless the head is clearly beside or below them.
    """
    turn = np.eye(2, dtype=int)
    seen = places[visible[:, [NOSE, *SHOULDERS]].all(axis=1)]
    if not len(seen):
        return turn
    left, right = (seen[:, joint] for joint in SHOULDERS)
    neck = np.median(seen[:, NOSE] - (left + right) / 2, axis=0)
    least = max(_LEAST_NECK * np.median(np.linalg.norm(left - right, axis=1)), 1e-6)
    for _ in range(4):
        turn = turn @ _QUARTER_TURN
        across, down = neck @ turn
        if -down >= max(least, 2 * abs(across)):
            break
    return turn


def lift_keypoints(clip: Clip, saved: Keypoints) -> Keypoints:
    """Fit a 3D body to a row's stored keypoints, which have no z or only MediaPipe's rough one."""
    frames = saved.timeline.select(clip.start, clip.end)
    layout = Layout.parse(BODY_LAYOUT if saved.layout.dimensions == 3 else PIXEL_LAYOUT)
    points, _ = saved.read(frames, layout)
    lifted = _lift(points, saved.timeline.fps or ASSUMED_FPS, clip.pixel_aspect)
    timeline = Timeline(saved.timeline.times[frames], saved.timeline.fps)
    return Keypoints(lifted.astype(np.float32), Layout.parse(BODY_LAYOUT), timeline)


def pixel_points(footage: Footage, landmarks: Landmarks) -> np.ndarray:
    """Landmarks in the pixels of the file's whole picture."""
    confidence = landmarks.confidence[..., None]
    return np.dstack([footage.in_file(landmarks.pixels) * (confidence > 0), confidence])


def depth_points(landmarks: Landmarks) -> np.ndarray:
    """Landmarks in square pixels, with a z that is zero where the estimator gives none."""
    found = landmarks.confidence > 0
    points = np.dstack([landmarks.points, landmarks.confidence])
    join_hands_to_arms(points, found)
    return points * found[..., None]


def body_points(motion: Motion, landmarks: Landmarks) -> np.ndarray:
    """The fitted points in metres from the pelvis, in the camera's axes.

    A confidence of 0 marks a point that was not seen. The rig's legs are not fitted.
    """
    joints = motion.joints.copy()
    if motion.state is not None:
        # The rig's face is still, so each of its points moves across to where it was seen.
        camera, pelvis = motion.state.camera, motion.state.translation[:, None]
        distance = (joints + pelvis)[:, FACE, 2]
        seen = camera.unproject(landmarks.pixels[:, FACE], distance) - pelvis
        joints[:, FACE] = np.where(landmarks.confidence[:, FACE, None] > 0, seen, joints[:, FACE])
    confidence = landmarks.confidence[..., None] * np.isfinite(joints[..., :1])
    return np.dstack([np.nan_to_num(joints), confidence])


def _lift(points: np.ndarray, fps: float, pixel_aspect: float | None) -> np.ndarray:
    # Numba and SciPy take a second to load, which is spared where nothing is fitted.
    from mmslr.pose.fitting import fit_rig

    confidence = points[..., -1].clip(0, 1)
    places = points[..., :-1].astype(np.float32)
    places[..., 1] /= pixel_aspect or 1
    has_depth = places.shape[2] == 3
    if not has_depth:
        places = np.dstack([places, np.full(confidence.shape, np.nan, np.float32)])
    places[:, BODY, 2] *= _HOLISTIC_BODY_GAIN

    # The file does not say where the picture ends, so the camera is taken to aim at the chest.
    shoulders = places[confidence[:, SHOULDERS].min(axis=1) > 0][:, SHOULDERS]
    if not len(shoulders):
        return np.zeros((*confidence.shape, 4), np.float32)
    width = np.median(np.linalg.norm(np.nan_to_num(shoulders[:, 0] - shoulders[:, 1]), axis=1))
    places[..., :2] -= np.median(shoulders[..., :2].mean(axis=1), axis=0)
    places *= _SHOULDER_PIXELS / max(width, 1e-6)
    depth = np.where(confidence > 0, places[..., 2], np.nan)
    landmarks = Landmarks(places[..., :2] + _SIDE / 2, confidence, depth)
    if has_depth:
        landmarks = without_depth_bias(landmarks)

    rig = load_rig()
    state = fit_rig(rig, landmarks, (_SIDE, _SIDE), fps)
    return body_points(rig_motion(rig, state, landmarks.body_found), landmarks)
