"""Light that makes a handshape legible: dark rims on each finger, and shadow behind the hand."""

import cv2
import numpy as np
from numba import njit

# A lamp above the camera and to its left, so that every view is lit alike.
_LAMP = (-0.33, -0.48, -0.81)
_AMBIENT, _DIFFUSE, _FACING = 0.36, 0.42, 0.34
# A surface is in shadow where another, this many metres nearer, lies within reach of it.
_SHADOW_REACH, _SHADOW_GAP, _SHADOW_DARKNESS = 0.007, 0.012, 0.35
_MAX_REACH = 16  # pixels


@njit(cache=True, nogil=True, fastmath=True)
def light(normals: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """V×3 colours under the lamp."""
    lit = np.empty(colours.shape, np.float32)
    for vertex in range(len(lit)):
        x, y, z = normals[vertex, 0], normals[vertex, 1], normals[vertex, 2]
        lamp = x * _LAMP[0] + y * _LAMP[1] + z * _LAMP[2]
        brightness = _AMBIENT + _DIFFUSE * max(lamp, 0) + _FACING * max(-z, 0)
        for channel in range(3):
            lit[vertex, channel] = min(colours[vertex, channel] * brightness, 255)
    return lit


def shadows(nearness: np.ndarray, focal: float) -> np.ndarray:
    """The brightness left to each pixel, from H×W values of 1/z."""
    reach = min(max(1, round(_SHADOW_REACH * focal * float(nearness.max()))), _MAX_REACH)
    nearest = cv2.dilate(nearness, np.ones((2 * reach - 1,) * 2, np.uint8))
    return _darken(nearness, cv2.blur(nearest, (3, 3)))


@njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _darken(nearness: np.ndarray, around: np.ndarray) -> np.ndarray:
    zero, one, darkness = np.float32(0), np.float32(1), np.float32(_SHADOW_DARKNESS)
    brightness = np.empty_like(nearness)
    for row in range(nearness.shape[0]):
        for column in range(nearness.shape[1]):
            near = nearness[row, column]
            gap = np.float32(_SHADOW_GAP) * near * near + np.float32(1e-12)
            shadow = min(max((around[row, column] - near) / gap - one, zero), one)
            brightness[row, column] = one - darkness * shadow
    return brightness


@njit(cache=True, nogil=True, fastmath=True)
def compose(picture: np.ndarray, figure: np.ndarray, brightness: np.ndarray) -> None:
    """Lay an H×W×4 figure, whose colours are multiplied by its alpha, over an H×W×3 picture."""
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            alpha = figure[row, column, 3]
            if alpha > 0:
                lit, clear = int(256 * brightness[row, column]), 255 - alpha
                for channel in range(3):
                    front, back = figure[row, column, channel], picture[row, column, channel]
                    picture[row, column, channel] = min(front * lit + back * clear >> 8, 255)
