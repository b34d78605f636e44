"""Telling signing from rest, frame by frame, so that no model names a sign where nobody signs."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmslr.structures import Layout
from mmslr.structures.layouts import SHOULDERS, WRISTS, find_skeleton
from mmslr.structures.sign_landmarks import NOSE, REST_LINE, WIDTH_PER_NECK

# In seconds: a rest that ends a sentence, and how much of it goes with the signing on each side.
LONG_REST, MARGIN = 2.0, 0.5
# A picture is averaged over so many cells a side, which takes out the sensor's noise.
_CELLS = 24
_FLAT_LEVELS = 8
_FEW_FRAMES = 12


def rest_line(trunk: np.ndarray, found: np.ndarray, depth: float = REST_LINE) -> np.ndarray:
    """For each frame, the y below which a hand is at rest. With no shoulders, it is infinite.

    ``trunk`` is T×3×D: the nose and both shoulders. ``found`` is their T×3 flags. The line
    lies ``depth`` shoulder widths below the shoulders.
    """
    nose, left, right = trunk.swapaxes(0, 1)
    level = (left[:, 1] + right[:, 1]) / 2
    neck = (level - nose[:, 1]) * found[:, 0]
    width = np.maximum(np.linalg.norm(left - right, axis=1), WIDTH_PER_NECK * neck)
    return np.where(found[:, 1:].all(axis=1), level + depth * width, np.inf)


def hands_are_up(points: np.ndarray, visible: np.ndarray, layout: Layout) -> np.ndarray:
    """For each frame of T×K×C points, whether a hand is up. With no shoulders, any point counts."""
    skeleton = find_skeleton(layout)
    if not skeleton.joints_of('body'):
        return np.asarray(visible.any(axis=1))
    trunk = [NOSE, *SHOULDERS]
    line = rest_line(points[:, trunk, : layout.dimensions], visible[:, trunk])
    hands = [wrist for wrist, _ in WRISTS]
    hands += [joint for hand in skeleton.joints_of('hand') for joint in hand]
    return (visible[:, hands] & (points[:, hands, 1] < line[:, None])).any(axis=1)


def picture_changes(pictures: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """For each picture, the most levels by which a cell differs from the one before or after."""
    size = _CELLS, _CELLS
    cells = [cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures]
    steps = np.abs(np.diff(np.array(cells, np.int16), axis=0)).max(axis=(1, 2, 3), initial=0)
    return np.maximum(np.append(steps, 0), np.append(0, steps))


def shows_anything(pictures: np.ndarray) -> np.ndarray:
    """For each of T×H×W×3 pictures, false if it is one flat grey, as when a lens is covered."""
    step = max(pictures.shape[1] // _CELLS, 1)
    return np.ptp(pictures[:, ::step, ::step], axis=(1, 2, 3)) > _FLAT_LEVELS


def shows_signing(signing: np.ndarray | None) -> bool:
    """Whether a clip shows signing, by its frames' flags. A pipeline that cannot tell has none."""
    if signing is None:
        return True
    # Just one frame of many is more likely the estimator's mistake.
    return bool(signing.sum() >= (2 if len(signing) > _FEW_FRAMES else 1))


def signing_spans(signing: np.ndarray, rate: float, stride: int) -> list[tuple[int, int]]:
    """The first frame and the stop of each stretch between long rests, in whole steps."""
    if not shows_signing(signing):
        return []
    margin = round(MARGIN * rate)
    long_rest = max(LONG_REST * rate, 2 * (margin + stride))
    frames, spans = np.flatnonzero(signing), []
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > long_rest) + 1)
    for run in runs:
        # A cut in the film flags two frames, and so may the estimator's mistake.
        if len(run) <= 2 and len(runs) > 1:
            continue
        first = 0 if run[0] < long_rest else run[0] - margin
        stop = len(signing) if len(signing) - run[-1] <= long_rest else run[-1] + 1 + margin
        spans.append((int(first - first % stride), int(min(stop + -stop % stride, len(signing)))))
    return spans
