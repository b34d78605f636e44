"""Spotting an isolated model's signs as they come."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mmslr.decoding.spotting import WINDOWS, LiveSpotter, Span
from mmslr.inference.live.recent import RecentFrames
from mmslr.inference.spotting import judge_spans
from mmslr.structures import Clip
from mmslr.structures.timed_gloss import TimedGloss


class SignReader:
    """Judges the windows that end now."""

    def __init__(self, model: Any, recent: RecentFrames) -> None:
        self._model, self._recent = model, recent
        self._spotter = LiveSpotter(self._judge, recent.ticks[0] / recent.rate)
        self._frames = math.ceil(max(WINDOWS) * recent.rate)

    def read(self, over: bool) -> tuple[list[TimedGloss], list[TimedGloss]]:
        """The signs that are newly settled, and the guess at those after them."""
        stop = self._recent.ticks[-1] + 1
        self._recent.forget_before(stop - self._frames)
        return self._spotter.advance(stop / self._recent.rate, over)

    def _judge(self, spans: Sequence[Span]) -> Iterator[TimedGloss]:
        recent = self._recent
        opened = recent.open(np.arange(recent.ticks[0], recent.ticks[-1] + 1))
        origin = recent.ticks[0] / recent.rate
        local = [(max(start - origin, 0), end - origin) for start, end in spans]
        for sign in judge_spans(self._model, Clip('live', fps=recent.rate), opened, local):
            yield sign._replace(start=sign.start + origin, end=sign.end + origin)
