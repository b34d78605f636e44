"""Telling signing from rest, frame by frame, so that no model names a sign where nobody signs."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmslr.structures import BLANK, Layout
from mmslr.structures.layouts import SHOULDERS, WRISTS, find_skeleton
from mmslr.structures.sign_landmarks import NOSE, REST_LINE, WIDTH_PER_NECK

# A model of sentences may mark a gloss this many seconds before or after its sign.
MARGIN_SECONDS = 1.0
# A picture is averaged over so many cells a side, which takes out the sensor's noise.
_CELLS = 24
_FEW_FRAMES = 12
# The log-probability of any gloss at rest. It is finite, since scores are subtracted.
_IMPOSSIBLE = -100.0


def hands_are_up(points: np.ndarray, visible: np.ndarray, layout: Layout) -> np.ndarray:
    """For each frame of T×K×C points, whether a hand is up. With no shoulders, any point counts."""
    skeleton = find_skeleton(layout)
    if not skeleton.joints_of('body'):
        return visible.any(axis=1)
    left, right = (points[:, joint, : layout.dimensions] for joint in SHOULDERS)
    level = (left[:, 1] + right[:, 1]) / 2
    neck = (level - points[:, NOSE, 1]) * visible[:, NOSE]
    width = np.maximum(np.linalg.norm(left - right, axis=1), WIDTH_PER_NECK * neck)
    has_shoulders = visible[:, list(SHOULDERS)].all(axis=1)
    rest_line = np.where(has_shoulders, level + REST_LINE * width, np.inf)
    hands = [wrist for wrist, _ in WRISTS]
    hands += [joint for hand in skeleton.joints_of('hand') for joint in hand]
    return (visible[:, hands] & (points[:, hands, 1] < rest_line[:, None])).any(axis=1)


def picture_changes(pictures: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """For each picture, the most levels by which a cell differs from the one before or after."""
    size = _CELLS, _CELLS
    cells = [cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures]
    steps = np.abs(np.diff(np.array(cells, np.int16), axis=0)).max(axis=(1, 2, 3), initial=0)
    return np.maximum(np.append(steps, 0), np.append(0, steps))


def shows_signing(signing: np.ndarray | None) -> bool:
    """Whether a clip does, from its frames' flags. ``None`` is for a pipeline that cannot tell."""
    if signing is None:
        return True
    # Just one frame of many is more likely the estimator's mistake.
    return bool(signing.sum() >= (2 if len(signing) > _FEW_FRAMES else 1))


def most_nearby(values: np.ndarray, rate: float) -> np.ndarray:
    """The largest of some frames' ``values`` within ``MARGIN_SECONDS`` of each."""
    margin = round(MARGIN_SECONDS * rate)
    return sliding_window_view(np.pad(values, margin), 2 * margin + 1).max(axis=1)


def blank_at_rest(
    stretches: Iterable[np.ndarray], signing: np.ndarray, stride: int, rate: float
) -> Iterator[np.ndarray]:
    """Consecutive S×C log-probabilities, with only blanks at the steps far from any signing.

    ``signing`` flags each frame. It may be filled in while the stretches are made.
    """
    first, margin = 0, round(MARGIN_SECONDS * rate)
    for log_probs in stretches:
        frames = np.minimum((first + np.arange(len(log_probs)) + 0.5) * stride, len(signing) - 1)
        start, stop = max(int(frames[0]) - margin, 0), int(frames[-1]) + margin + 1
        at_rest = ~most_nearby(signing[start:stop], rate)[frames.astype(int) - start]
        blank = np.where(np.arange(log_probs.shape[1]) == BLANK, 0, _IMPOSSIBLE)
        yield np.where(at_rest[:, None], blank.astype(log_probs.dtype), log_probs)
        first += len(log_probs)
