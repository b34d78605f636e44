"""A signer's keypoints, from each picture as it comes."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from mmslr.body import load_rig
from mmslr.body.landmarks import Landmarks
from mmslr.body.motion import rig_motion
from mmslr.pose.fitting.fit import RigState, fit_rig, follow_rig
from mmslr.pose.keypoints import body_points

_FITTED_SECONDS = 1.0


def flat_points(landmarks: Landmarks) -> np.ndarray:
    """133×3 of one frame: x and y in pixels, and the confidence."""
    confidence = landmarks.confidence[0, :, None]
    return np.hstack([landmarks.pixels[0] * (confidence > 0), confidence])


class LiveFit:
    """``RigFit`` on the last second, which starts each time from where it stood before."""

    def __init__(self, size: tuple[int, int], rate: float) -> None:
        self._size, self._rate = size, rate
        self._frames: deque[Landmarks] = deque()
        self._state: RigState | None = None

    def add(self, new: Sequence[Landmarks]) -> np.ndarray:
        """T×133×4 in metres. The last are the new frames', and the others mend earlier ones."""
        kept = min(len(self._frames), max(round(_FITTED_SECONDS * self._rate) - len(new), 1))
        while len(self._frames) > kept:
            self._frames.popleft()
        self._frames.extend(new)
        rig, landmarks = load_rig(), Landmarks.joined(self._frames)
        if self._state is None or not landmarks.body_found.any():
            state = fit_rig(rig, landmarks, self._size, self._rate)
        else:
            state = follow_rig(rig, self._state[-kept:], landmarks, self._rate)
        # Someone who comes back may stand anywhere.
        self._state = state if landmarks.body_found[-len(new) :].any() else None
        return body_points(rig_motion(rig, state, landmarks.body_found), landmarks)
