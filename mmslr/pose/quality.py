"""How well a clip was recovered."""

from dataclasses import dataclass

import numpy as np

from mmslr.body.landmarks import HANDS
from mmslr.body.motion import RecoveredClip


@dataclass(frozen=True)
class Quality:
    """The share of the frames in which each part was found, and the median reprojection error.

    The error is over the points of the hands that were found, as a share of the picture's height.
    The camera's angles are the fitted ones, in degrees.
    """

    frames: int
    body: float
    left_hand: float
    right_hand: float
    hand_error: float | None
    camera_yaw: int | None = None
    camera_pitch: int | None = None

    @classmethod
    def of(cls, recovered: RecoveredClip) -> 'Quality':
        footage, landmarks, motion = recovered
        found = [landmarks.found(part) & motion.found for part in HANDS]
        misses = np.linalg.norm(motion.pixels - landmarks.pixels, axis=-1) / footage.size[1]
        errors = np.vstack([misses[seen, part] for seen, part in zip(found, HANDS, strict=True)])
        errors = errors[np.isfinite(errors)]
        body, left, right = (round(float(seen.mean()), 3) for seen in (motion.found, *found))
        error = round(float(np.median(errors)), 5) if len(errors) else None
        view = motion.camera_view
        return cls(len(footage), body, left, right, error, round(view.yaw), round(view.pitch))


@dataclass(frozen=True)
class QualityLimits:
    min_body: float = 0.5
    min_hand: float = 0.1
    max_hand_error: float = 0.04

    def fault(self, quality: Quality) -> str:
        """Why the fit is too poor, or an empty string if it is good enough."""
        hand, error = max(quality.left_hand, quality.right_hand), quality.hand_error or 0
        if quality.body < self.min_body:
            return (
                f'the body is found in {quality.body:.0%} of the frames'
                if quality.body
                else 'no signer is found'
            )
        if hand < self.min_hand:
            return f'neither hand is found in more than {hand:.0%} of the frames'
        if error > self.max_hand_error:
            return f"the hands' reprojection error is {error:.1%} of the picture's height"
        return ''
