"""The shapes in which people save keypoints, as frames × points × channels."""

from dataclasses import replace

import numpy as np

from mmslr.safety import InputError
from mmslr.structures import Layout

# Holistic's usual row has x, y, z and visibility for the body, and x, y and z for the rest.
_HOLISTIC_BODY = 33
_HOLISTIC_ROWS = {3 * points + _HOLISTIC_BODY: points for points in (75, 543, 553)}
_USUAL_HOLISTIC_ROW = 1662


def evident_layout(array: np.ndarray) -> str:
    """Empty, unless the shape can mean only one thing."""
    return 'holistic543:xyzc' if array.shape[1:] == (_USUAL_HOLISTIC_ROW,) else ''


def shape_points(array: np.ndarray, layout: Layout) -> tuple[np.ndarray, Layout]:
    """T×K×C points, and their layout with its K. A memory-mapped array is not read for this."""
    if array.dtype.kind not in 'fiu':
        raise InputError(f'the array holds {array.dtype}. Save it as float32.')
    points = _reshape(array, layout) if array.size else array
    shape = points.shape
    if not array.size or len(shape) != 3 or not _fits(shape[1:], layout):
        evident = evident_layout(array)
        raise InputError(
            f'the shape {array.shape} is not frames × {layout.joints or "points"} × '
            f'{len(layout.channels)}, as the layout {layout} says. '
            + (f'Name the layout {evident}.' if evident else 'Correct the layout.')
        )
    return points, replace(layout, joints=shape[1])


def main_person(people: np.ndarray, layout: Layout) -> np.ndarray:
    """From T×P×K×C to T×K×C. Estimators list people in any order, and now and then invent one."""
    if people.shape[1] == 1:
        return people[:, 0]
    values = np.nan_to_num(people)
    found = values[..., -1] > 0 if layout.has_confidence else values.any(axis=3)
    counts = found.sum(axis=2)
    second, first = np.sort(counts, axis=1)[:, -2:].T
    crowded = int(np.sum(2 * second > first))
    if crowded > len(people) / 10:
        raise InputError(
            f'there are two or more people in {crowded} of {len(people)} frames. Save the '
            "signer's keypoints alone."
        )
    return people[np.arange(len(people)), counts.argmax(axis=1)]


def _fits(shape: tuple[int, ...], layout: Layout) -> bool:
    return shape == (layout.joints or shape[0], len(layout.channels))


def _reshape(array: np.ndarray, layout: Layout) -> np.ndarray:
    channels = len(layout.channels)
    if array.ndim == 2:
        width = array.shape[1]
        if layout.family == 'holistic' and width in _HOLISTIC_ROWS:
            return _holistic_rows(array, layout)
        # With one point's worth of columns, the rows are more likely the points of one frame.
        if width % channels == 0 and width > channels:
            return array.reshape(len(array), -1, channels)
    if array.ndim == 4:
        if layout.family == 'hands' and array.shape[1:3] == (2, 21):
            return array.reshape(len(array), 42, -1)
        if _fits(array.shape[2:], layout):
            # MMAction2 puts the people before the frames.
            people_first = array.shape[0] < array.shape[1]
            return main_person(array.swapaxes(0, 1) if people_first else array, layout)
    return array


def _holistic_rows(rows: np.ndarray, layout: Layout) -> np.ndarray:
    body = rows[:, : 4 * _HOLISTIC_BODY].reshape(len(rows), -1, 4)
    rest = rows[:, 4 * _HOLISTIC_BODY :].reshape(len(rows), -1, 3)
    rest = np.dstack([rest, rest.any(axis=2)])
    return np.hstack([body, rest])[..., ['xyzc'.index(name) for name in layout.channels]]
