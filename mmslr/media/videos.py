"""The readers of video files: PyAV for any format, and decord for those on which it is exact."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, dropwhile
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mmslr.media.ffmpeg import open_video, upright_picture
from mmslr.media.frames import FrameSource
from mmslr.media.video_index import VideoIndex, cached_index, decode_packets
from mmslr.safety import InputError

# Opening the file again to seek costs about as much as decoding this many frames.
_FRAMES_WORTH_A_SEEK = 50

# The codecs and containers on which decord is exact.
_DECORD_FORMATS = {
    ('h264', 'mov'),
    ('vp9', 'matroska'),
    ('mjpeg', 'avi'),
    ('mjpeg', 'mov'),
    ('prores', 'mov'),
}
_DECORD_BATCH_BYTES = 256 << 20


class PyAVFrames(FrameSource):
    """Decodes in order, from the start or from a keyframe that it recognizes in its index."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = cached_index(path)
        self.timeline = self.index.timeline
        self._key_numbers = np.searchsorted(self.index.stamps, self.index.keyframes[:, 0])

    @property
    def keyframes(self) -> np.ndarray:
        return self._key_numbers

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        wanted = np.asarray(indices)
        keys = np.searchsorted(self._key_numbers, wanted, side='right')
        starts = np.append(0, self._key_numbers)[keys]
        far_ahead = np.flatnonzero(starts[1:] - wanted[:-1] > _FRAMES_WORTH_A_SEEK) + 1
        reformatter, size = VideoReformatter(), (self.index.width, self.index.height)
        for run in np.split(wanted, far_ahead) if len(wanted) else ():
            for frame in self._decode_run(run.tolist()):
                yield upright_picture(frame, size, self.index.turn, reformatter)

    def _decode_run(self, indices: list[int]) -> Iterator[av.VideoFrame]:
        with closing(self._frames_from(indices[0])) as frames:
            intact = _without_damage(frames)
            number, recent = -1, dict[int, av.VideoFrame | None]()
            for index in indices:
                while number < index:
                    recent = {number: recent.get(number)}
                    number, frame = next(intact, (len(self.timeline), None))
                    recent[number] = frame
                # The second field of an interlaced picture can have a timestamp but no frame.
                found = recent.get(index, recent.get(index - 1))
                if found is None:
                    raise InputError(
                        f'{self.path}: the video is damaged at frame {index} '
                        f'({self.timeline.times[index]:.2f} s). Copy it again, or keep what is '
                        'there with `ffmpeg -i OLD NEW.mp4`.'
                    )
                yield found

    def _frames_from(self, target: int) -> Generator[tuple[int, av.VideoFrame], None, None]:
        """Numbered frames, starting at or before ``target``."""
        last_key = int(np.searchsorted(self._key_numbers, target, side='right')) - 1
        # MPEG streams have no table of keyframes, so a seek may land late. Then aim earlier.
        for key in (last_key, last_key - 1, last_key - 4, last_key - 32):
            if key <= 0:
                break
            with open_video(self.path) as (container, stream):
                keyframe = self._seek(container, stream, key, last_key)
                if keyframe is not None:
                    packets = chain([keyframe], container.demux(stream))
                    frames = self._number(decode_packets(packets), keyframe.pts)
                    # A stream with intra refresh shows nothing at its keyframes.
                    if (first := next(frames, None)) is None:
                        break
                    yield from chain([first], frames)
                    return
        with open_video(self.path) as (container, stream):
            yield from self._number(decode_packets(container.demux(stream)), None)

    def _seek(
        self, container: InputContainer, stream: av.VideoStream, key: int, last_key: int
    ) -> av.Packet | None:
        """Aim at the keyframe ``key``, and read on to a known one no later than ``last_key``."""
        stamps, sizes = self.index.keyframes[: last_key + 1].T
        try:
            container.seek(int(stamps[key]), stream=stream)
        except av.FFmpegError:
            return None
        for packet in container.demux(stream):
            if packet.pts is None or not packet.is_keyframe:
                continue
            found = int(np.searchsorted(stamps, packet.pts))
            if found > last_key:
                break
            # Just after a seek, a packet can be a fragment or bear its neighbour's timestamp.
            if (packet.pts, packet.size) == (stamps[found], sizes[found]):
                return packet
        return None

    def _number(
        self, frames: Iterator[av.VideoFrame], key_stamp: int | None
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        stamps, number = self.index.stamps, 0
        if key_stamp is not None:
            # Frames shown before the keyframe may depend on ones that were not decoded.
            frames = dropwhile(lambda frame: frame.pts != key_stamp, frames)
            number = int(np.searchsorted(stamps, key_stamp))
        if not self.index.stamps_name_frames:
            yield from enumerate(frames, number)
            return
        for frame in frames:
            if frame.pts is not None:
                yield int(np.searchsorted(stamps, frame.pts, side='right')) - 1, frame


def _without_damage(
    frames: Iterator[tuple[int, av.VideoFrame]],
) -> Iterator[tuple[int, av.VideoFrame | None]]:
    """None for a frame that the decoder had to patch, and for the rest up to the next keyframe."""
    is_damaged = False
    for number, frame in frames:
        is_damaged = frame.is_corrupt or is_damaged and not frame.key_frame
        yield number, None if is_damaged else frame


class DecordFrames(FrameSource):
    """Refuses the files on which decord would hang, or return wrong frames with no error.

    decord also fails on some pictures under 64 pixels wide, and never reports a patched frame.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.index = cached_index(path)
        self.timeline = self.index.timeline
        if hazard := _decord_hazard(self.index):
            raise InputError(
                f'{path}: decord may misread {hazard}. Use the pyav reader, or convert the corpus '
                'with `mmslr prepare manifest FILE --pack`.'
            )

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        batch = max(1, _DECORD_BATCH_BYTES // (3 * self.index.width * self.index.height))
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


def _decord_hazard(index: VideoIndex) -> str | None:
    container = index.container.split(',')[0]
    a, b, c, d = index.turn
    if (index.codec, container) not in _DECORD_FORMATS:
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
