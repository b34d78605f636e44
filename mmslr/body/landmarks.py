"""A signer's 133 COCO-WholeBody points through a clip."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mmslr.media.frames import Box
from mmslr.structures.sign_landmarks import REST_LINE

POINTS = 133
NOSE = 0
SHOULDERS, ELBOWS, WRISTS, HIPS = [5, 6], [7, 8], [9, 10], [11, 12]
BODY = slice(0, 23)
FACE = slice(23, 91)
HANDS = (slice(91, 112), slice(112, 133))  # the signer's own left and right
FINGERTIPS = [part.start + point for part in HANDS for point in (4, 8, 12, 16, 20)]
FOUND = 0.3  # the lowest confidence at which a point counts as found
_SURE = 0.5  # below it, an estimator only guesses at a hidden wrist
_CLEAR_SHARE = 0.7  # of the clip's best confidence in a hand


@dataclass(frozen=True, eq=False)
class Landmarks:
    """T×133×2 ``pixels``, their T×133 ``confidence`` from 0 to 1, and their T×133 ``depth``.

    Depth is in pixels and grows away from the camera. It compares only the points of one part
    (the body, the face or a hand), and is NaN where the estimator gives none.
    """

    pixels: np.ndarray
    confidence: np.ndarray
    depth: np.ndarray

    @classmethod
    def empty(cls, frames: int) -> 'Landmarks':
        zeros = np.zeros((frames, POINTS), np.float32)
        return cls(np.zeros((frames, POINTS, 2), np.float32), zeros, zeros + np.nan)

    @classmethod
    def joined(cls, parts: Iterable['Landmarks']) -> 'Landmarks':
        arrays = zip(*((part.pixels, part.confidence, part.depth) for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, frames: slice | np.ndarray) -> 'Landmarks':
        return Landmarks(self.pixels[frames], self.confidence[frames], self.depth[frames])

    def found(self, part: slice | list[int]) -> np.ndarray:
        """For each frame, whether most of these points are found."""
        return np.median(self.confidence[:, part], axis=1) >= FOUND

    @property
    def points(self) -> np.ndarray:
        """T×133×3: the pixels with their depth, which is zero where there is none."""
        return np.dstack([self.pixels, np.nan_to_num(self.depth)])

    @property
    def body_found(self) -> np.ndarray:
        return self.found(SHOULDERS)

    @property
    def raised_hands(self) -> np.ndarray:
        """T×2: whether each wrist is seen in the signing space, with its hand found or not."""
        shoulders = self.points[:, SHOULDERS]
        width = np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1)
        rest_line = shoulders[..., 1].mean(axis=1) + REST_LINE * width
        is_seen = self.body_found[:, None] & (self.confidence[:, WRISTS] >= _SURE)
        return is_seen & (self.pixels[:, WRISTS, 1] < rest_line[:, None])

    @property
    def clear_hands(self) -> np.ndarray:
        """T×2: whether each hand is found, and about as surely as the best in the clip."""
        confidence = np.stack([np.median(self.confidence[:, hand], axis=1) for hand in HANDS], 1)
        return confidence >= np.maximum(_CLEAR_SHARE * confidence.max(initial=0), FOUND)

    def signing_box(self, size: tuple[int, int]) -> Box | None:
        """The part of a picture of this ``size`` that holds the head, the trunk and the arms."""
        if not self.body_found.any():
            return None
        seen = self[self.body_found]
        usable = seen.confidence >= FOUND
        usable[:, HIPS[-1] + 1 : BODY.stop] = False
        # The margin has room for the top of the head, where there is no point.
        span = np.linalg.norm(np.subtract(*seen.pixels[:, SHOULDERS].swapaxes(0, 1)), axis=1)
        low = np.where(usable[..., None], seen.pixels, np.inf).min(1) - np.outer(span, [0.2, 0.5])
        high = np.where(usable[..., None], seen.pixels, -np.inf).max(1) + 0.2 * span[:, None]
        corner = np.clip(low.min(0), 0, np.subtract(size, 1)).astype(int)
        width, height = np.clip(high.max(0), corner + 1, size).astype(int) - corner
        return int(corner[0]), int(corner[1]), int(width), int(height)
