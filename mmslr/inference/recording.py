"""A user's video, frame folder, keypoint file or array, as a model's input."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mmslr.datasets.streams import Media
from mmslr.datasets.transforms.loading import OpenSignClip
from mmslr.media import FrameSource
from mmslr.media.sequential import SequentialFrames
from mmslr.structures import Clip, DataSpec
from mmslr.structures.data_sample import Frames


class Recording:
    """The open streams of a clip. The first of them decides the times.

    Attributes:
        opened, media: Each stream by its name, and the first.
        start: When the span starts, on the recording's own clock.
        times: When each frame at the model's rate starts, and when the last one ends.
        in_seconds: False if neither the input nor the model has a rate, so ``times`` counts frames.
        is_whole: False if only the last stretch of the clip is open.
    """

    is_whole = True

    def __init__(
        self,
        clip: Clip,
        openers: Sequence[OpenSignClip],
        arrays: Mapping[str, np.ndarray],
        spec: DataSpec,
        corpus_fps: float | None,
    ) -> None:
        self._spec = spec
        self._block_frames = max(opener.stream.block_frames for opener in openers)
        self.opened: dict[str, Media] = {}
        usual_fps = corpus_fps
        for opener in openers:
            opener.stream.expect_own_files(spec.layout)
            media = _open(opener, clip, arrays)
            if media.timeline.fps is None and usual_fps:
                # Only now, since a rate in the clip would win over the file's own.
                media = _open(opener, replace(clip, fps=usual_fps), arrays)
            if not self.opened:
                self.media, usual_fps = media, media.timeline.fps
            self.opened[opener.stream.name] = media
        timeline, rate = self.media.timeline, spec.fps
        # With these, the clip alone is enough to open the same again.
        layout = clip.layout or str(getattr(self.media, 'layout', ''))
        self.clip = replace(clip, fps=timeline.fps, layout=layout)
        self._indices = openers[0].whole_groups(timeline.select(clip.start, clip.end, rate))
        self.in_seconds = timeline.fps is not None
        self.start, end = timeline.span(clip.start, clip.end)
        starts = timeline.times[self._indices]
        if rate:
            starts = self.start + np.arange(len(starts)) / rate
        self.times = np.append(starts, end)

    def __len__(self) -> int:
        return len(self._indices)

    def seconds(self, frames: np.ndarray) -> np.ndarray:
        """The times of fractional frame numbers."""
        return np.interp(frames, np.arange(len(self.times)), self.times)

    def blocks(self, pipeline: Callable, whole: bool = False) -> Iterator[Frames]:
        """All the frames in order, through a test pipeline."""
        media, spec = self.media, self._spec
        if isinstance(media, FrameSource):
            media = SequentialFrames(media, self._indices)
        facts = {'clip': self.clip, 'fps': spec.fps, 'model_layout': spec.layout}
        count = 1 if whole else -(-len(self) // self._block_frames)
        for positions in np.array_split(np.arange(len(self)), count):
            block = {'media': media, 'frame_inds': self._indices[positions], 'positions': positions}
            yield pipeline({**facts, **block, 'opened': self.opened})['inputs']


def _open(opener: OpenSignClip, clip: Clip, arrays: Mapping[str, np.ndarray]) -> Media:
    for column in opener.stream.columns:
        if column in arrays:
            return opener.stream.open(clip, arrays[column])
        if getattr(clip, column):
            break
    return opener.open(clip)
