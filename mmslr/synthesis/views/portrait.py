"""The real footage, framed like the rendered views."""

import cv2
import numpy as np

from mmslr.body.landmarks import Landmarks


class Portrait:
    """Crops pictures of the size ``source`` to the signer, and fits them into ``size``."""

    def __init__(
        self, landmarks: Landmarks, source: tuple[int, int], size: tuple[int, int]
    ) -> None:
        box = np.array(landmarks.signing_box(source) or (0, 0, *source))
        self._size, scale = np.array(size), min(size / box[2:])
        extent = np.minimum(np.rint(self._size / scale), source).astype(int)
        self._low = np.clip(box[:2] + (box[2:] - extent) // 2, 0, source - extent)
        self._high = self._low + extent
        self._fitted = np.clip(np.rint(extent * scale), 1, size).astype(int)

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        crop = picture[self._low[1] : self._high[1], self._low[0] : self._high[0]]
        method = cv2.INTER_AREA if len(crop) > self._fitted[1] else cv2.INTER_CUBIC
        fitted = cv2.resize(crop, self._fitted.tolist(), interpolation=method)
        spare = self._size - self._fitted
        (left, top), (right, bottom) = spare // 2, spare - spare // 2
        return np.pad(fitted, ((top, bottom), (left, right), (0, 0)))
