"""Frame features that grow with a stream."""

from collections.abc import Callable

from mmslr.structures.data_sample import Frames, count_frames, join_frames, take_frames


class GrowingLayer:
    """A layer that sees ``reach`` frames to each side, and repeats no more work than that asks.

    Its input and its output are some final frames, each given once, and then provisional ones,
    which are given anew each time. A frame is final once all that it sees is.
    """

    def __init__(self, function: Callable[[Frames], Frames], reach: int) -> None:
        self._function, self._reach = function, reach
        # Final inputs: first those that are held only as context, and then those still needed.
        self._held: Frames | None = None
        self._context = 0

    def __call__(self, frames: Frames, final: int) -> tuple[Frames, int]:
        if self._held is not None:
            final += count_frames(self._held)
            frames = join_frames(self._held, frames)
        first, stop = self._context, max(final - self._reach, self._context)
        self._context = min(self._reach, stop)
        self._held = take_frames(frames, slice(stop - self._context, final))
        return take_frames(self._function(frames), slice(first, None)), stop - first
