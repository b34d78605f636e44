"""What the fit takes from the hands' landmarks before it starts: their shapes, and lost hands."""

from dataclasses import replace

import numpy as np

from mmslr.body import Rig
from mmslr.body.landmarks import FOUND, HANDS, WRISTS, Landmarks
from mmslr.body.rig import FINGERS, SIDES

# The confidence of a hand that is filled in. It counts as found, but only just.
_GUESSED = FOUND + 0.1
# For so many seconds, a clear hand stands in for a lost one, and for a doubtful one. A tracker
# that is losing a hand often settles on the other for a frame or two.
_HOLD, _OVERRULE = 1.0, 0.1


def with_lost_hands(landmarks: Landmarks, fps: float) -> Landmarks:
    """Carry each lost hand along on its raised wrist, in the shape that it had or will have.

    Hands are lost just where they touch each other or the face, and a sign is made.
    """
    pixels, depth = landmarks.pixels.copy(), landmarks.depth.copy()
    confidence = landmarks.confidence.copy()
    is_raised, is_clear = landmarks.raised_hands, landmarks.clear_hands
    for side, (wrist, hand) in enumerate(zip(WRISTS, HANDS, strict=True)):
        clear, is_found = np.flatnonzero(is_clear[:, side]), landmarks.found(hand)
        for frame in np.flatnonzero(is_raised[:, side] & ~is_clear[:, side]) if len(clear) else ():
            # The nearest frame gives the shape, since a blend of two is often neither's.
            nearest = clear[np.abs(clear - frame).argmin()]
            if abs(nearest - frame) <= (_OVERRULE if is_found[frame] else _HOLD) * fps:
                moved = pixels[frame, wrist] - pixels[nearest, hand.start]
                pixels[frame, hand] = pixels[nearest, hand] + moved
                depth[frame, hand] = depth[nearest, hand]
                confidence[frame, hand] = _GUESSED * (confidence[nearest, hand] > 0)
    return replace(landmarks, pixels=pixels, confidence=confidence, depth=depth)


def likely_angles(rig: Rig, landmarks: Landmarks) -> np.ndarray:
    """T×J×3 relaxed angles, with each finger bent as far as its landmarks are.

    A fit that starts from an open hand cannot close it. A straight finger that points at the
    camera lies as near to the landmarks of a fist as any that is half bent.
    """
    angles = np.tile(rig.relaxed.astype(float), (len(landmarks), 1, 1))
    points = landmarks.points
    for side, hand in zip(SIDES, HANDS, strict=True):
        has_hand = landmarks.found(hand)
        for number, finger in enumerate(FINGERS[1:], 1):
            chain = hand.start + np.r_[0, 4 * number + 1 : 4 * number + 5]
            # A file of keypoints can lack single points of a hand.
            found = has_hand & (landmarks.confidence[:, chain] > 0).all(axis=1)
            bends = _bends(points[:, chain][found])
            excess = np.zeros(len(bends))
            for place, bend in enumerate(bends.T, 1):
                joint = rig.joint(f'{side}_{finger}{place}')
                # What one joint cannot bend, the next does.
                wanted = bend + excess
                angles[found, joint, 0] = wanted.clip(*rig.limits[joint, 0])
                excess = np.maximum(wanted - angles[found, joint, 0], 0)
    return angles


def _bends(chain: np.ndarray) -> np.ndarray:
    """From the T×5×3 points of a wrist and a finger, the T×3 angles between their bones."""
    bones = np.diff(chain, axis=1)
    bones /= np.linalg.norm(bones, axis=-1, keepdims=True) + 1e-9
    return np.arccos((bones[:, :-1] * bones[:, 1:]).sum(-1).clip(-1, 1))
