"""The last seconds of a stream, as a model's pipeline wants them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mmslr.datasets.streams import Media
from mmslr.media import FrameSource, Keypoints
from mmslr.structures import Clip, Layout, Timeline


class RecentFrames:
    """The frames that were seen, each at its tick of the model's clock.

    Attributes:
        ticks: Ascending. One that is missing was skipped.
        pictures, points: H×W×3 and K×C, for each of the ticks, if the model reads them.
    """

    def __init__(self, model: Any, rate: float, layout: str) -> None:
        self._streams = [opener.stream for opener in model.openers]
        self.rate, self._layout = rate, layout
        self.ticks: list[int] = []
        self.pictures: list[np.ndarray] = []
        self.points: list[np.ndarray] = []

    def forget_before(self, tick: int) -> None:
        count = max(bisect_right(self.ticks, tick) - 1, 0)
        for held in (self.ticks, self.pictures, self.points):
            del held[:count]

    def open(self, ticks: np.ndarray) -> dict[str, Media]:
        """Each stream at these ticks, as a recording that starts at 0.

        A tick that was skipped gets the nearest picture, and keypoints between its neighbours'.
        """
        places = np.interp(ticks, self.ticks, np.arange(len(self.ticks)))
        timeline = Timeline.regular(len(ticks), self.rate)
        opened: dict[str, Media] = {}
        for stream in self._streams:
            if stream.column == 'pose':
                clip = Clip('live', fps=self.rate, layout=self._layout)
                seen = stream.open(clip, np.stack(self.points))
                layout: Layout = seen.layout
                opened[stream.name] = Keypoints(seen.read(places, layout)[0], layout, timeline)
            else:
                nearest = [self.pictures[round(place)] for place in places]
                opened[stream.name] = _Pictures(nearest, timeline)
        return opened


class _Pictures(FrameSource):
    def __init__(self, pictures: Sequence[np.ndarray], timeline: Timeline) -> None:
        self._pictures, self.timeline = pictures, timeline

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self._pictures[index] for index in indices)
