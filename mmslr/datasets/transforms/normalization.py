"""Each skeleton's own frame of reference. Every function changes T×K×D ``places`` in place."""

import numpy as np

from mmslr.structures.skeletons import ELBOWS, MIDDLE_KNUCKLE, SHOULDERS, WRIST, Skeleton

# Without a body to measure by, a hand's travel counts in this many palm lengths.
_PALMS_PER_UNIT = 6


def normalize_parts(places: np.ndarray, visible: np.ndarray, skeleton: Skeleton) -> None:
    """Lengths are means over the clip in x and y, so that one frame's foreshortening is kept."""
    hands = skeleton.joints_of('hand')
    original = places.copy()
    if skeleton.joints_of('body'):
        _normalize_body(places, visible)
    else:
        _normalize_wrists(places, visible, hands)
    for hand in hands:
        wrist = hand[WRIST]
        palm = mean_length(original, visible, [wrist], [hand[MIDDLE_KNUCKLE]])
        # The wrist stays in the outer frame only where no body part says where the hand is.
        local = hand if skeleton.joints_of('body') else hand[1:]
        visible[:, hand] &= visible[:, [wrist]] & (palm > 0)
        places[:, local] = (original[:, local] - original[:, [wrist]]) / (2 * palm or 1)


def normalize_points(places: np.ndarray, visible: np.ndarray) -> None:
    """For the centre, a lost point stays where it was last seen, so that no other point jumps."""
    if not visible.any():
        return
    held = places
    if not visible.all():
        frames = np.arange(len(places))[:, None]
        last_seen = np.maximum.accumulate(np.where(visible, frames, visible.argmax(axis=0)))
        held = np.take_along_axis(places, last_seen[..., None], axis=0)[:, visible.any(axis=0)]
    places -= held.mean(axis=1, keepdims=True)
    places /= np.linalg.norm(places, axis=2)[visible].max() + 1e-6


def _normalize_body(places: np.ndarray, visible: np.ndarray) -> None:
    # From the side the shoulders overlap, and half an upper arm stands in for their width.
    width = max(
        mean_length(places, visible, SHOULDERS[:1], SHOULDERS[1:]),
        mean_length(places, visible, SHOULDERS, ELBOWS) / 2,
    )
    if width:
        places -= places[:, SHOULDERS][visible[:, SHOULDERS]].mean(axis=0)
        places /= 3 * width
    elif visible.any():
        places -= places[visible].mean(axis=0)
        places /= 2 * np.abs(places[visible][:, :2]).max() or 1


def _normalize_wrists(places: np.ndarray, visible: np.ndarray, hands: list[list[int]]) -> None:
    wrists, knuckles = ([hand[joint] for hand in hands] for joint in (WRIST, MIDDLE_KNUCKLE))
    if palm := mean_length(places, visible, wrists, knuckles):
        places -= places[:, wrists][visible[:, wrists]].mean(axis=0)
        places /= _PALMS_PER_UNIT * palm


def mean_length(
    places: np.ndarray, visible: np.ndarray, starts: list[int], ends: list[int]
) -> float:
    """Zero if no frame shows both ends of any of these bones."""
    bones = (places[:, starts, :2] - places[:, ends, :2])[visible[:, starts] & visible[:, ends]]
    return float(np.linalg.norm(bones, axis=1).mean()) if len(bones) else 0.0
