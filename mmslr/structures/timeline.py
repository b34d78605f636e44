"""When each frame of a recording is shown."""

import math
from dataclasses import dataclass

import numpy as np

from mmslr.safety import InputError
from mmslr.safety.errors import MAX_CLIP_FRAMES, MAX_VIDEO_FRAMES, check_limit

# Containers round their timestamps, at worst to a millisecond.
_ROUNDING = 1.5e-3
# With more ticks than a clip may have, and this many for each frame, the times are wrong.
_MOST_TICKS_A_FRAME = 100


@dataclass(frozen=True, eq=False)
class Timeline:
    """Ascending frame times in seconds, as a player shows them.

    They count from 0, unless a video's picture starts after its sound.

    ``fps`` is the mean rate. Where it is unknown (``None``), ``times`` counts frames.
    """

    times: np.ndarray
    fps: float | None

    @classmethod
    def regular(cls, frames: int, fps: float | None) -> 'Timeline':
        return cls(np.arange(frames) / (fps or 1), fps)

    def at_rate(self, fps: float | None) -> 'Timeline':
        """The same frames at a rate that the user states. Unchanged if that is their rate."""
        if fps is None or self.fps and math.isclose(fps, self.fps, rel_tol=1e-6):
            return self
        return Timeline.regular(len(self), fps)

    def __len__(self) -> int:
        return len(self.times)

    @property
    def duration(self) -> float:
        """When the last frame ends."""
        return float(self.times[-1]) + 1 / (self.fps or 1)

    def select(
        self, start: float | None = None, end: float | None = None, fps: float | None = None
    ) -> np.ndarray:
        """The frames of a span: all of them, or the nearest to each tick of the rate ``fps``."""
        if self.fps is None:
            if start or end is not None:
                raise InputError('a span in seconds needs a frame rate. Fill in the fps column.')
            return np.arange(len(self))
        start, end = self.span(start, end)
        if fps is None:
            first, stop = np.searchsorted(self.times, [start - _ROUNDING, end - _ROUNDING])
            return np.arange(first, stop) if first < stop else self.nearest(np.array([start]))
        ticks = self.count(start, end, fps)
        check_limit(ticks, MAX_VIDEO_FRAMES, 'frames', f'at {fps:g} frames/s')
        if ticks > max(MAX_CLIP_FRAMES, _MOST_TICKS_A_FRAME * len(self)):
            raise InputError(
                f'its {len(self):,} frames claim to last {self.duration:,.0f} seconds, which is '
                'past the limit. Correct their timestamps or their rate.'
            )
        return self.nearest(start + np.arange(ticks) / fps)

    def count(self, start: float | None, end: float | None, fps: float | None) -> int:
        """How many frames ``select`` would give, even past the limit."""
        if self.fps is None or fps is None:
            return len(self.select(start, end))
        start, end = self.span(start, end)
        return max(1, int(np.ceil((end - start - _ROUNDING) * fps)))

    def nearest(self, seconds: np.ndarray) -> np.ndarray:
        """The frame closest to each time. A tie goes to the earlier one."""
        return np.searchsorted((self.times[:-1] + self.times[1:]) / 2, seconds - _ROUNDING)

    def span(self, start: float | None, end: float | None) -> tuple[float, float]:
        """When a span starts and ends. With no ``start``, it starts at the first frame."""
        end = min(self.duration, np.inf if end is None else end)
        if start is None:
            start = float(self.times[0]) if self.times[0] < end else 0.0
        if start >= end:
            raise InputError(
                f'the span starts at {start:g} s, but the recording ends at {self.duration:g} s. '
                'Correct start and end.'
            )
        return start, end
