"""MediaPipe's depths, less the errors that they make on every signer.

Each figure was chosen against known depths: films of the rig, and a triangulated person.
"""

from dataclasses import replace

import numpy as np

from mmslr.body.landmarks import ELBOWS, HANDS, SHOULDERS, WRISTS, Landmarks

_SHOULDER_GAIN, _HAND_GAIN = 1.2, 1.25
# An elbow is too far forward by this share of the upper arm, and a wrist by that of the forearm.
_ELBOW_FORWARD, _WRIST_FORWARD = 0.14, 0.05


def without_depth_bias(landmarks: Landmarks) -> Landmarks:
    depth = landmarks.depth.copy()
    points = np.dstack([landmarks.pixels, depth])

    def length(ends: list[int], starts: list[int]) -> np.ndarray:
        return np.linalg.norm(points[:, ends] - points[:, starts], axis=-1)

    shoulder_shift = depth[:, SHOULDERS] - depth[:, SHOULDERS].mean(1, keepdims=True)
    shoulder_shift *= _SHOULDER_GAIN - 1
    elbow_shift = shoulder_shift + _ELBOW_FORWARD * length(ELBOWS, SHOULDERS)
    depth[:, SHOULDERS] += shoulder_shift
    depth[:, ELBOWS] += elbow_shift
    depth[:, WRISTS] += elbow_shift + _WRIST_FORWARD * length(WRISTS, ELBOWS)
    for hand in HANDS:
        depth[:, hand] *= _HAND_GAIN
    return replace(landmarks, depth=depth)
