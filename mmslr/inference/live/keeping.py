"""What is kept of a live stream, to be saved as the result of a file is."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mmslr.media import open_frames
from mmslr.media.live import tick_at
from mmslr.media.writing import video_writer
from mmslr.structures import Clip
from mmslr.structures.data_sample import new_sample
from mmslr.structures.timed_gloss import TimedGloss

if TYPE_CHECKING:
    from mmslr.structures.data_sample import SignDataSample


class LiveRecord:
    """A stream's glosses, and its pictures if it is given a ``folder`` for them.

    Attributes:
        glosses: Add the settled ones here.
    """

    def __init__(self, clip: Clip, rate: float, folder: Path | None = None) -> None:
        self.glosses: list[TimedGloss] = []
        self._clip, self._rate = clip, rate
        self._video = folder / 'live.mp4' if folder else None
        self._writing, self._frames = ExitStack(), 0

    def add(self, picture: np.ndarray, seconds: float) -> None:
        """A picture also stands for those that were skipped before it, so that times stay true."""
        stop = tick_at(seconds, self._rate) + 1
        if self._video:
            if not self._frames:
                self._write = self._writing.enter_context(video_writer(self._video, self._rate))
            for _ in range(self._frames, stop):
                self._write(picture)
        self._frames = stop

    def finish(self) -> 'SignDataSample | None':
        """What ``Outputs`` takes, or ``None`` if no picture came."""
        self._writing.close()
        if not self._frames:
            return None
        result = new_sample()
        result.set_metainfo({'video': self._clip.id})
        result.clip, result.in_seconds, result.timed_glosses = self._clip, True, tuple(self.glosses)
        if self._video:
            result.media = open_frames(self._video)
        return result
