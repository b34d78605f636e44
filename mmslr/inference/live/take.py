"""One unbroken stretch of a stream."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmslr.body.landmarks import Landmarks
from mmslr.inference.live.body import LiveFit, flat_points
from mmslr.inference.live.recent import RecentFrames
from mmslr.inference.live.sentences import Reading, SentenceReader
from mmslr.inference.live.signs import SignReader
from mmslr.pose.keypoints import BODY_LAYOUT, PIXEL_LAYOUT


class Frame(NamedTuple):
    """A picture or keypoints, at a tick of the model's clock, and what was found in it."""

    tick: int
    array: np.ndarray
    landmarks: Landmarks | None


class Take:
    """Frames of one size with no long gap between them."""

    def __init__(self, model: Any, source: Any, rate: float, layout: str, first: Frame) -> None:
        self._model, self._fit = model, None
        if source and first.landmarks:
            layout = BODY_LAYOUT if source.fit else PIXEL_LAYOUT
            height, width = first.array.shape[:2]
            self._fit = LiveFit((width, height), rate) if source.fit else None
        self._recent = RecentFrames(model, rate, layout)
        self._reader: SentenceReader | SignReader | None = None

    def read(self, frames: Sequence[Frame], over: bool) -> Reading:
        recent, columns = self._recent, self._model.columns
        recent.ticks += [frame.tick for frame in frames]
        if 'video' in columns:
            recent.pictures += [frame.array for frame in frames]
        if 'pose' in columns:
            recent.points += [flat_points(f.landmarks) if f.landmarks else f.array for f in frames]
        if self._fit and frames:
            fitted = self._fit.add([frame.landmarks for frame in frames if frame.landmarks])
            count = min(len(fitted), len(recent.points))
            recent.points[-count:] = fitted[-count:]
        if self._reader is None:
            kind = SentenceReader if self._model.reads_sentences else SignReader
            self._reader = kind(self._model, recent)
        return self._reader.read(over)
