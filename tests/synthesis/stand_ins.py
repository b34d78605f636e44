"""A known pose, and an estimator that sees it in any picture that is not black."""

from functools import cache

import numpy as np
from mmaction.registry import MODELS

from benchmarks._known_motion import HOLD, touching
from mmslr.body import load_rig
from mmslr.body.landmarks import HANDS, Landmarks
from mmslr.media import write_video
from mmslr.pose.estimators import PoseEstimator
from mmslr.pose.fitting.terms import rig_landmarks


@cache
def pointing():
    """One frame, with the right index finger on the chin and the left arm down."""
    return touching('chin', 0).truth[HOLD.start : HOLD.start + 1]


def exact_landmarks(state):
    points = state.place(load_rig(), rig_landmarks(load_rig()))
    depth = np.linalg.norm(points, axis=-1) * state.camera.focal / points[..., 2].mean()
    return Landmarks(state.camera.project(points), np.ones(depth.shape), depth)


@MODELS.register_module(force=True)
class KnownPose(PoseEstimator):
    """In a dim picture it finds no hands."""

    calls = 0

    def estimate(self, footage):
        KnownPose.calls += 1
        brightness = np.array([picture.mean() for picture in footage.frames()])
        seen = exact_landmarks(pointing())[np.zeros(len(footage), int)]
        confidence = seen.confidence * (brightness > 20)[:, None]
        confidence[:, np.r_[HANDS]] *= (brightness > 70)[:, None]
        scale = footage.size[1] / pointing().camera.height
        return Landmarks(seen.pixels * scale, confidence, seen.depth * scale)


def write_plain_video(path, grey=150, frames=3, fps=25):
    write_video(path, np.full((frames, 64, 64, 3), grey, np.uint8), fps)
    return path
