"""Triangles to samples, a row at a time, with a depth buffer.

Indices are cast to unsigned where it counts, which spares numba a test for negative ones.
"""

import numpy as np
from numba import njit

_NEAR_PLANE = 0.02  # metres
_Pair = tuple[float, float]
_Triple = tuple[float, float, float]


@njit(cache=True, nogil=True, error_model='numpy')
def to_screen(vertices: np.ndarray, focal: float, x: float, y: float) -> np.ndarray:
    """V×3 vertices as column, row and 1/z, which is 0 for one that cannot be drawn.

    Samples lie at whole coordinates.
    """
    screen = np.zeros((len(vertices), 3))
    for vertex in range(len(vertices)):
        right, down, depth = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
        if depth > _NEAR_PLANE and np.isfinite(right + down + depth):
            screen[vertex, 0] = focal * right / depth + x - 0.5
            screen[vertex, 1] = focal * down / depth + y - 0.5
            screen[vertex, 2] = 1 / np.float64(depth)
    return screen


@njit(cache=True, nogil=True, error_model='numpy')
def rasterise(
    screen: np.ndarray,
    faces: np.ndarray,
    lit: np.ndarray,
    texture: np.ndarray,
    mapping: np.ndarray,
    nearness: np.ndarray,
    colour: np.ndarray,
) -> None:
    """Draw the front faces into ``nearness`` (1/z) and ``colour`` (RGBA in one integer).

    ``lit`` is V×3 RGB. ``mapping`` is V×3: a position in ``texture``, and its share of the colour.
    """
    height, width = nearness.shape
    for face in range(len(faces)):
        a, b, c = np.uint32(faces[face, 0]), np.uint32(faces[face, 1]), np.uint32(faces[face, 2])
        x, y = screen[a, 0], screen[a, 1]
        bx, by, cx, cy = screen[b, 0] - x, screen[b, 1] - y, screen[c, 0] - x, screen[c, 1] - y
        area = bx * cy - by * cx
        if area > -1e-6 or min(screen[a, 2], screen[b, 2], screen[c, 2]) == 0:
            continue
        top, middle, bottom = _downward(
            (x, y), (screen[b, 0], screen[b, 1]), (screen[c, 0], screen[c, 1])
        )
        first_row, end_row = _ceil(top[1], height), _ceil(bottom[1], height)
        if first_row == end_row:
            continue
        # Both faces of an edge work out the same crossings from its upper end, so no gap opens.
        long, upper, lower = _edge(top, bottom), _edge(top, middle), _edge(middle, bottom)
        frame = (x, y, bx, by, cx, cy, 1 / area)
        near = _plane(frame, screen[a, 2], screen[b, 2], screen[c, 2])
        red = _plane(frame, lit[a, 0], lit[b, 0], lit[c, 0])
        green = _plane(frame, lit[a, 1], lit[b, 1], lit[c, 1])
        blue = _plane(frame, lit[a, 2], lit[b, 2], lit[c, 2])
        u = v = share = near
        textured = mapping[a, 2] + mapping[b, 2] + mapping[c, 2] > 0
        if textured:
            u = _plane(frame, mapping[a, 0], mapping[b, 0], mapping[c, 0])
            v = _plane(frame, mapping[a, 1], mapping[b, 1], mapping[c, 1])
            share = _plane(frame, mapping[a, 2], mapping[b, 2], mapping[c, 2])
        for row in range(first_row, end_row):
            one, other = _crossing(long, row), _crossing(upper if row < middle[1] else lower, row)
            for column in range(_ceil(min(one, other), width), _ceil(max(one, other), width)):
                at = np.uint32(row), np.uint32(column)
                if _at(near, column, row) <= nearness[at]:
                    continue
                nearness[at] = _at(near, column, row)
                rgb = _at(red, column, row), _at(green, column, row), _at(blue, column, row)
                if textured:
                    left, right, across = _between(_at(u, column, row), texture.shape[1])
                    above, below, down = _between(_at(v, column, row), texture.shape[0])
                    high = _mix(_rgb(texture[above, left]), _rgb(texture[above, right]), across)
                    low = _mix(_rgb(texture[below, left]), _rgb(texture[below, right]), across)
                    rgb = _mix(rgb, _mix(high, low, down), _at(share, column, row))
                colour[at] = (
                    int(rgb[0] + 0.5) | int(rgb[1] + 0.5) << 8 | int(rgb[2] + 0.5) << 16 | 255 << 24
                )


@njit(cache=True, nogil=True, fastmath=True)
def nearest_samples(nearness: np.ndarray, samples: int) -> np.ndarray:
    """The greatest 1/z in each pixel, a square of ``samples`` a side."""
    pixels = np.zeros((nearness.shape[0] // samples, nearness.shape[1] // samples), np.float32)
    for row in range(nearness.shape[0]):
        line, merged = nearness[row], pixels[row // samples]
        for first in range(samples):
            for column in range(len(merged)):
                merged[column] = max(merged[column], line[np.uint32(column * samples + first)])
    return pixels


@njit
def _downward(a: _Pair, b: _Pair, c: _Pair) -> tuple[_Pair, _Pair, _Pair]:
    a, b = (b, a) if b[1] < a[1] else (a, b)
    b, c = (c, b) if c[1] < b[1] else (b, c)
    return (b, a, c) if b[1] < a[1] else (a, b, c)


@njit(fastmath=True)
def _ceil(value: float, limit: int) -> int:
    return int(np.ceil(min(max(value, 0.0), limit)))


@njit(error_model='numpy')
def _edge(upper: _Pair, lower: _Pair) -> _Triple:
    return upper[0], upper[1], (lower[0] - upper[0]) / (lower[1] - upper[1])


@njit
def _crossing(edge: _Triple, row: int) -> float:
    return edge[0] + (row - edge[1]) * edge[2]


@njit(fastmath=True)
def _plane(frame: tuple[float, ...], at_a: float, at_b: float, at_c: float) -> _Triple:
    """The slopes and the offset of a value that is known at a triangle's corners."""
    x, y, bx, by, cx, cy, per_area = frame
    to_b, to_c = (at_b - at_a) * per_area, (at_c - at_a) * per_area
    by_column, by_row = to_b * cy - to_c * by, to_c * bx - to_b * cx
    return by_column, by_row, at_a - by_column * x - by_row * y


@njit(fastmath=True)
def _at(plane: _Triple, column: int, row: int) -> float:
    return plane[0] * column + (plane[1] * row + plane[2])


@njit(fastmath=True)
def _between(position: float, size: int) -> tuple[np.uint32, np.uint32, float]:
    """The two pixels around a position, and how far it lies toward the second."""
    position = min(max(position - 0.5, 0.0), size - 1)
    first = int(position)
    return np.uint32(first), np.uint32(min(first + 1, size - 1)), position - first


@njit
def _rgb(packed: int) -> _Triple:
    return float(packed & 255), float(packed >> 8 & 255), float(packed >> 16 & 255)


@njit(fastmath=True)
def _mix(a: _Triple, b: _Triple, share: float) -> _Triple:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])
