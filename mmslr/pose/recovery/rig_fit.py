"""The open way: the shipped rig, fitted to the landmarks of the whole clip."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from mmaction.registry import MODELS

from mmslr.body import Points, Rig, load_rig
from mmslr.body.landmarks import Landmarks
from mmslr.body.motion import Motion, Posed
from mmslr.media.footage import Footage
from mmslr.pose.fitting import RigState, fit_rig
from mmslr.pose.recovery.base import BodyRecovery
from mmslr.structures import Clip

_BATCH = 32


@MODELS.register_module()
class RigFit(BodyRecovery):
    def recover(self, clip: Clip, footage: Footage, landmarks: Landmarks, scratch: Path) -> Motion:
        rig = load_rig()
        state = fit_rig(rig, landmarks, footage.size, footage.fps)
        return rig_motion(rig, state, landmarks.body_found)


def rig_motion(rig: Rig, state: RigState, found: np.ndarray) -> Motion:
    def placed(points: Points, frames: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(frames), _BATCH):
            yield from state[frames[start : start + _BATCH]].place(rig, points)

    def posed(frames: np.ndarray) -> Iterator[Posed]:
        for frame, vertices in zip(frames, placed(rig.mesh, frames), strict=True):
            yield Posed(vertices, state.translation[frame].astype(np.float32), state.camera)

    joints = np.stack(list(placed(rig.landmarks['wholebody133'], np.arange(len(state)))))
    centred = joints - state.translation[:, None].astype(np.float32)
    return Motion(rig, posed, centred, state.camera.project(joints), found)
