"""The compiled transforms of Winograd's convolution: from maps to points, and back.

Maps are N×H×W×C float32, with C a multiple of ``LANES``. Points are 36 rows that each begin with
tiles×C values. Every loop over lanes has constant bounds and offsets, so it becomes vector code.
"""

import numpy as np
from numba import njit

LANES = 64
_SQUARE = 36 * LANES


def _powers(count: int) -> np.ndarray:
    """Evaluates a polynomial at five points and at infinity. These round less than ±1 and ±2."""
    finite = np.vander([0, 1, -1, 0.5, -2], count, increasing=True)
    return np.vstack([finite, np.eye(count)[-1]])


# Lavin and Gray's G, A and Bᵀ.
KERNEL = _powers(3)
_TILE = _powers(4).astype(np.float32)
_PATCH = np.linalg.inv(_powers(6)).T.round(12).astype(np.float32)
_OUTPUT = _TILE.T.copy()

_compiled = njit(cache=True, nogil=True, fastmath={'contract'})
# Inlined, a matrix is a constant, and its zeros and ones cost nothing.
_inlined = njit(forceinline=True, fastmath={'contract'})


@_compiled
def patch_points(maps: np.ndarray, points: np.ndarray) -> None:
    """Bᵀ d B of each 4×4 tile with the pixels around it."""
    _gather(_PATCH, 6, maps, points)


@_compiled
def tile_points(maps: np.ndarray, points: np.ndarray) -> None:
    """A d Aᵀ of each 4×4 tile."""
    _gather(_TILE, 4, maps, points)


@_compiled
def write_tiles(points: np.ndarray, maps: np.ndarray) -> None:
    """Aᵀ m A of each tile's points."""
    frames, height, width, channels = maps.shape
    source, target = points.reshape(-1), maps.reshape(-1)
    work, column = np.empty(2 * _SQUARE, np.float32), 0
    for frame in range(frames):
        for top in range(0, height, 4):
            for left in range(0, width, 4):
                for first in range(0, channels, LANES):
                    for point in range(36):
                        _copy(source, point * points.shape[1] + column, work, point * LANES)
                    _transform(_OUTPUT, 4, 6, work)
                    for i in range(min(4, height - top)):
                        for j in range(min(4, width - left)):
                            pixel = (frame * height + top + i) * width + left + j
                            _copy(work, (6 * i + j) * LANES, target, pixel * channels + first)
                    column += LANES


@_inlined
def _gather(matrix: np.ndarray, size: int, maps: np.ndarray, points: np.ndarray) -> None:
    frames, height, width, channels = maps.shape
    source, target = maps.reshape(-1), points.reshape(-1)
    work, column = np.empty(2 * _SQUARE, np.float32), 0
    margin = (size - 4) // 2
    for frame in range(frames):
        for top in range(-margin, height - margin, 4):
            for left in range(-margin, width - margin, 4):
                for first in range(0, channels, LANES):
                    for i in range(size):
                        for j in range(size):
                            slot = (6 * i + j) * LANES
                            if 0 <= top + i < height and 0 <= left + j < width:
                                pixel = (frame * height + top + i) * width + left + j
                                _copy(source, pixel * channels + first, work, slot)
                            else:
                                for lane in range(LANES):
                                    work[slot + lane] = 0
                    _transform(matrix, 6, size, work)
                    for point in range(36):
                        _copy(work, point * LANES, target, point * points.shape[1] + column)
                    column += LANES


@_inlined
def _transform(matrix: np.ndarray, rows: int, columns: int, work: np.ndarray) -> None:
    """M x Mᵀ in place. ``work`` holds two 6×6×LANES squares: x, and room for M x."""
    for line in range(columns):
        _multiply(matrix, rows, columns, work, line * LANES, _SQUARE, 6 * LANES)
    for line in range(rows):
        _multiply(matrix, rows, columns, work, _SQUARE + 6 * line * LANES, -_SQUARE, LANES)


@_inlined
def _multiply(
    matrix: np.ndarray, rows: int, columns: int, work: np.ndarray, at: int, shift: int, step: int
) -> None:
    for lane in range(LANES):
        for row in range(rows):
            total = np.float32(-0.0)
            for k in range(columns):
                if matrix[row, k]:
                    total += matrix[row, k] * work[np.uintp(at + lane + k * step)]
            work[np.uintp(at + lane + shift + row * step)] = total


@_inlined
def _copy(source: np.ndarray, start: int, target: np.ndarray, at: int) -> None:
    # An unsigned index spares the test for a negative one.
    for lane in range(LANES):
        target[np.uintp(at + lane)] = source[np.uintp(start + lane)]
