"""Other backgrounds for clips that were filmed before a green screen."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from mmslr.media import open_frames

# How far green exceeds red and blue, of 255. Between the two, a pixel is part signer.
_SIGNER_UP_TO, _SCREEN_FROM = 10, 40


@TRANSFORMS.register_module()
class ReplaceGreenScreen(BaseTransform):
    """Puts one still background behind the whole clip. Green clothes go with the screen.

    It is cheapest after the crop and resize.

    Needs ``imgs``. Changes the colour channels of ``imgs``.

    Args:
        prob: The chance that a clip gets another background.
        backgrounds: A folder of pictures, or a video. Without it, patterns are made up.
    """

    def __init__(self, prob: float = 0.8, backgrounds: str | Path | None = None) -> None:
        self.prob = prob
        self.backgrounds = open_frames(backgrounds, any_names=True) if backgrounds else None

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if np.random.rand() >= self.prob:
            return results
        pictures = np.stack(results['imgs'])
        red, green, blue = (pictures[..., channel].astype(np.float32) for channel in range(3))
        excess = green - np.maximum(red, blue)
        screen = np.clip((excess - _SIGNER_UP_TO) / (_SCREEN_FROM - _SIGNER_UP_TO), 0, 1)
        # The screen tints the signer's outline.
        signer = np.stack([red, green - excess * (screen > 0), blue], axis=3)
        background = self._background(pictures.shape[2], pictures.shape[1])
        pictures[..., :3] = np.rint(signer + screen[..., None] * (background - signer))
        results['imgs'] = list(pictures)
        return results

    def _background(self, width: int, height: int) -> np.ndarray:
        if self.backgrounds is None:
            return _pattern(width, height)
        index = np.random.randint(len(self.backgrounds.timeline))
        return self.backgrounds.read([index], size=(width, height))[0]


def _pattern(width: int, height: int) -> np.ndarray:
    """A random colour under soft clouds and hard-edged blocks, each of a random strength."""
    picture = np.random.uniform(0, 255, 3) * np.ones((height, width, 3))
    for method in (cv2.INTER_CUBIC, cv2.INTER_NEAREST):
        cells = np.random.randn(*np.random.randint(2, 12, 2), 3) * np.random.uniform(0, 45)
        picture += cv2.resize(cells, (width, height), interpolation=method)
    return picture.clip(0, 255).astype(np.uint8)
