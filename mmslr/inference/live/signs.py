"""Spotting an isolated model's signs as they come."""

import math
from typing import Any

import numpy as np

from mmslr.inference.live.recent import RecentFrames
from mmslr.inference.live.sentences import Reading
from mmslr.inference.spotting import Spotter
from mmslr.structures import Clip


class SignReader:
    """Gives the recent frames to the ``Spotter`` that also reads files."""

    def __init__(self, model: Any, recent: RecentFrames, sensitivity: float) -> None:
        self._recent = recent
        self._spotter = Spotter(model, recent.ticks[0] / recent.rate, sensitivity, live=True)

    def read(self, over: bool) -> Reading:
        """The signs that are newly settled, and the guess at those after them."""
        recent, rate = self._recent, self._recent.rate
        recent.forget_before(math.floor(self._spotter.needed_from * rate))
        first, stop = recent.ticks[0], recent.ticks[-1] + 1
        opened = recent.open(np.arange(first, stop))
        return self._spotter.read(Clip('live', fps=rate), opened, stop / rate, over, first / rate)
