"""How well a clip was recovered."""

from dataclasses import dataclass

import numpy as np

from mmslr.body.landmarks import HANDS, Landmarks
from mmslr.body.motion import RecoveredClip

# A hand signs if it is raised for this share of the time that the other is.
_LEAST_SIGNING = 0.25


@dataclass(frozen=True)
class Quality:
    """The share of the frames in which each part was found, and the median reprojection error.

    The error is over the points of the hands that were clear, as a share of the picture's height.
    The camera's angles are the fitted ones, in degrees. ``guessed`` is the share of a signing
    hand's raised frames in which it was lost or doubtful, for the worse hand.
    """

    frames: int
    body: float
    left_hand: float
    right_hand: float
    hand_error: float | None
    camera_yaw: int | None = None
    camera_pitch: int | None = None
    guessed: float | None = None

    @classmethod
    def of(cls, recovered: RecoveredClip) -> 'Quality':
        footage, landmarks, motion = recovered
        found = [landmarks.found(part) & motion.found for part in HANDS]
        misses = np.linalg.norm(motion.pixels - landmarks.pixels, axis=-1) / footage.size[1]
        clear = landmarks.clear_hands.T & motion.found
        errors = np.vstack([misses[seen, part] for seen, part in zip(clear, HANDS, strict=True)])
        errors = errors[np.isfinite(errors)]
        body, left, right = (round(float(seen.mean()), 3) for seen in (motion.found, *found))
        error = round(float(np.median(errors)), 5) if len(errors) else None
        view = motion.camera_view
        angles = round(view.yaw), round(view.pitch)
        return cls(len(footage), body, left, right, error, *angles, _guessed_share(landmarks))


def _guessed_share(landmarks: Landmarks) -> float | None:
    raised = landmarks.raised_hands
    if not raised.any():
        return None
    frames, guessed = raised.sum(axis=0), (raised & ~landmarks.clear_hands).sum(axis=0)
    signs = frames >= _LEAST_SIGNING * frames.max()
    return round(float((guessed[signs] / frames[signs]).max()), 3)


@dataclass(frozen=True)
class QualityLimits:
    """A synthesis config's ``quality``. ``min_hand`` is for the hand that is found more often."""

    min_body: float = 0.5
    min_hand: float = 0.1
    max_hand_error: float = 0.04
    max_guessed: float = 0.5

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
        if (quality.guessed or 0) > self.max_guessed:
            return f'a signing hand is guessed in {quality.guessed:.0%} of its frames'
        return ''
