"""One unbroken stretch of a stream."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmslr.body.landmarks import Landmarks
from mmslr.inference.live.body import LiveFit, flat_points
from mmslr.inference.live.recent import RecentFrames
from mmslr.inference.live.sentences import Reading, SentenceReader
from mmslr.inference.live.signs import SignReader
from mmslr.pose.keypoints import BODY_LAYOUT, PIXEL_LAYOUT, depth_points


class Frame(NamedTuple):
    """A picture or keypoints, at a tick of the model's clock, and what was found in it."""

    tick: int
    array: np.ndarray
    landmarks: Landmarks | None


class Take:
    """Frames of one size with no long gap between them."""

    def __init__(
        self, model: Any, source: Any, rate: float, layout: str, first: Frame, sensitivity: float
    ) -> None:
        self._model, self._sensitivity, self._fit = model, sensitivity, None
        self._has_depth = False
        if source and first.landmarks:
            self._has_depth = source.depth
            layout = BODY_LAYOUT if source.fit or source.depth else PIXEL_LAYOUT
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
            recent.points += map(self._points_of, frames)
        if self._fit and frames:
            fitted = self._fit.add([frame.landmarks for frame in frames if frame.landmarks])
            count = min(len(fitted), len(recent.points))
            recent.points[-count:] = fitted[-count:]
        if self._reader is None and self._model.reads_sentences:
            self._reader = SentenceReader(self._model, recent)
        elif self._reader is None:
            self._reader = SignReader(self._model, recent, self._sensitivity)
        return self._reader.read(over)

    def _points_of(self, frame: Frame) -> np.ndarray:
        if frame.landmarks is None:
            return frame.array
        return depth_points(frame.landmarks)[0] if self._has_depth else flat_points(frame.landmarks)
