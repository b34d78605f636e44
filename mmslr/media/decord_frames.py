"""Video files through decord, for the formats on which it is exact."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mmslr.media.frames import FrameSource
from mmslr.media.index_cache import cached_index
from mmslr.media.indexing import VideoIndex
from mmslr.safety import InputError

_EXACT_FORMATS = {
    ('h264', 'mov'),
    ('vp9', 'matroska'),
    ('mjpeg', 'avi'),
    ('mjpeg', 'mov'),
    ('prores', 'mov'),
}
_BATCH_BYTES = 256 << 20


class DecordFrames(FrameSource):
    """Refuses the files on which decord would hang, or return wrong frames with no error."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = cached_index(path)
        self.timeline = self.index.timeline
        if hazard := _hazard(self.index):
            raise InputError(
                f'{path}: decord may misread {hazard}. Use the pyav reader, or convert the corpus '
                'with `mmslr prepare manifest FILE --pack`.'
            )

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        batch = max(1, _BATCH_BYTES // (3 * self.index.width * self.index.height))
        for first in range(0, len(indices), batch):
            yield from self._read_batch(indices[first : first + batch])

    def _read_batch(self, indices: Sequence[int]) -> np.ndarray:
        """The reader ends with this call, since a forked worker hangs on one that it inherits."""
        import decord  # Importing it before CUDA starts can crash the process.

        size = self.index.width, self.index.height
        width, height = size if self.index.turn[0] else size[::-1]
        try:
            reader = decord.VideoReader(
                str(self.path.absolute()), width=width, height=height, num_threads=1
            )
            return reader.get_batch(list(indices)).asnumpy()
        except (decord.DECORDError, RuntimeError, IndexError) as error:
            raise InputError(
                f'{self.path}: decord cannot read the video. Use the pyav reader.'
            ) from error


def _hazard(index: VideoIndex) -> str | None:
    container = index.container.split(',')[0]
    a, b, c, d = index.turn
    if (index.codec, container) not in _EXACT_FORMATS:
        return f'{index.codec} video in the {"mp4" if container == "mov" else container} format'
    if index.is_hdr:
        return 'the colours of an HDR video'
    if index.has_hidden_frames:
        return 'a video that was trimmed without re-encoding'
    if index.has_open_gops:
        return 'a video with open groups of pictures'
    if not len(index.keyframes):
        return 'a video with faulty timestamps'
    return 'a mirrored video' if a * d - b * c < 0 else None
