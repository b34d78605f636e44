"""The steps that open a clip, choose its frames, decode them, and pack them for a network."""

import multiprocessing
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from mmslr.components import build
from mmslr.media import ArrayFrames, FrameSource, Keypoints
from mmslr.recognition.rest import picture_changes, shows_anything
from mmslr.recognition.steps import Step
from mmslr.recognition.streams import EstimatedKeypoints, Media, PictureStream, Stream
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_CLIP_FRAMES, check_limit
from mmslr.safety.notices import tell_once
from mmslr.structures import Clip
from mmslr.structures.frames import Frames

INTERPOLATIONS = {
    'nearest': cv2.INTER_NEAREST,
    'bilinear': cv2.INTER_LINEAR,
    'bicubic': cv2.INTER_CUBIC,
    'area': cv2.INTER_AREA,
    'lanczos': cv2.INTER_LANCZOS4,
}
# Two recordings of one clip may end this many frames apart.
_SPARE_FRAMES = 4
# The results that `AddDepthChannel` opens its stream with.
_TIMING_KEYS = {'clip', 'fps', 'positions', 'opened'}

_CACHE_BYTES = 1 << 30
_LARGEST_VIDEO_BYTES = 16 << 20

# One cache for the whole process, so that a teacher, its student and later runs share it.
_videos: OrderedDict[tuple[Any, ...], ArrayFrames] = OrderedDict()


class OpenSignClip(Step):
    """Begins a stream: finds the frames of a clip's span at the model's rate, and decodes none.

    A second one, after the first stream's transforms, begins another at the same moments.

    Needs ``clip`` and ``fps``. Takes ``media`` or ``opened`` (by stream) if they are open already,
    and ``positions`` to pick the same moments as another clip.
    Adds ``media``, ``frame_inds`` (into the file), ``positions`` (within the resampled span),
    ``span_frames`` (its length), ``streams`` (the key of each one's frames) and ``window`` (the
    part of a video that is framed as the model's corpus was). After a flip it adds ``mirrored``.

    Args:
        modality: The manifest's column: ``video``, ``depth`` or ``pose``. A row with no
            ``pose`` gets the keypoints of its video.
        reader: ``pyav`` is right on any video. ``decord`` is for those that mmslr wrote.
        stream: Instead of both, the config of a ``Stream``, such as ``EstimatedKeypoints``.
        frame_multiple: Leave out the last frames that do not fill a group of so many, as MSKA does.
    """

    def __init__(
        self,
        modality: str = 'video',
        reader: str = 'pyav',
        stream: Mapping[str, Any] | None = None,
        frame_multiple: int = 1,
    ) -> None:
        if not (isinstance(frame_multiple, int) and frame_multiple > 0):
            raise InputError(f'frame_multiple is a whole number above 0, not {frame_multiple!r}.')
        self.stream: Stream = (
            build(stream, 'TASK_UTILS') if stream else file_stream(modality, reader)
        )
        self.modality = self.stream.column
        self.frame_multiple = frame_multiple

    def open(self, clip: Clip) -> Media:
        return self.stream.open(clip)

    def whole_groups(self, frames: np.ndarray) -> np.ndarray:
        """A span's frames, cut to a multiple of ``frame_multiple`` unless that leaves none."""
        return frames[: len(frames) - len(frames) % self.frame_multiple or None]

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        clip, is_first = results['clip'], 'streams' not in results
        self._make_room(results)
        # A depth camera has a lens of its own, so what was found in the video need not hold there.
        results['window'] = clip.window if self.modality == 'video' else None
        if 'media' not in results:
            results['media'] = results.get('opened', {}).get(self.stream.name) or self.open(clip)
        if is_first and 'frame_inds' in results:
            return results
        if not is_first and results['fps'] and results['media'].timeline.fps is None:
            raise InputError(
                f'its {self.stream.name} has no frame rate, and must keep time with its other '
                'streams. Fill in the fps column.'
            )
        timeline = results['media'].timeline
        if results['fps'] and timeline.fps is None and len(timeline) > 1:
            tell_assumed_rate(results['fps'])
        frames = timeline.select(clip.start, clip.end, results['fps'])
        positions = results.setdefault('positions', self.whole_groups(np.arange(len(frames))))
        check_limit(len(positions), MAX_CLIP_FRAMES, 'frames', 'one sample')
        # A twin's positions are another clip's, and may lie beyond the end of all its streams.
        needed = min(positions.max() + 1, results.get('span_frames', np.inf))
        if is_first:
            results['span_frames'] = len(frames)
        elif needed > len(frames) + _SPARE_FRAMES:
            raise InputError(
                f'its {self.stream.name} has {len(frames)} frames, and its other streams have '
                f'{needed} or more. Check the files and their frame rates.'
            )
        results['frame_inds'] = _frames_at(frames, positions, results['media'])
        return results

    def _make_room(self, results: dict[str, Any]) -> None:
        """Move an earlier stream of this kind to a key of its own, and follow its flip."""
        keys, key = results.setdefault('streams', {}), self.stream.key
        for name in keys:
            if keys[name] == key and key in results:
                keys[name] = f'{name}_{key}'
                results[keys[name]] = results.pop(key)
        keys[self.stream.name] = key
        if 'flip' in results:
            results.setdefault('mirrored', results['flip'])


def tell_assumed_rate(fps: float) -> None:
    """Nothing in bare frames tells how fast they were filmed. A loader's workers keep quiet."""
    if multiprocessing.parent_process() is None:
        tell_once(
            f'An array or a folder of frames states no rate, so it is read at {fps:g} frames/s. If '
            'it was filmed at another rate, pass --fps.'
        )


def keep_frames(results: dict[str, Any], chosen: np.ndarray) -> dict[str, Any]:
    """Narrow a sample to the ``chosen`` places among its current frames."""
    for key in ('frame_inds', 'positions'):
        results[key] = _frames_at(results[key], chosen, results.get('media'))
    return results


def _frames_at(frames: np.ndarray, places: np.ndarray, media: Media | None) -> np.ndarray:
    """``frames[places]``, where a place may lie past the end or, for keypoints, between two."""
    if isinstance(media, Keypoints) and not np.issubdtype(places.dtype, np.integer):
        return np.interp(places, np.arange(len(frames)), frames)
    return frames[np.minimum(np.rint(places).astype(int), len(frames) - 1)]


def file_stream(column: str, reader: str = 'pyav') -> Stream:
    """The stream that one of the manifest's columns holds."""
    if column in ('video', 'depth'):
        return PictureStream(column, reader=reader)
    if column == 'pose':
        return EstimatedKeypoints()
    raise InputError(f'OpenSignClip reads video, depth or pose, not {column!r}.')


def openers_of(pipeline: Any) -> list[OpenSignClip]:
    return [step for step in pipeline.transforms if isinstance(step, OpenSignClip)]


class DecodeSignClip(Step):
    """Decodes the chosen frames, cropped to the signer's box and resized to ``size``.

    Needs ``clip``, ``media`` and ``frame_inds``. Takes ``window`` and ``mirrored``.
    Adds ``imgs``, ``img_shape``, ``original_shape`` and ``modality``, as MMAction2's decoders do.
    Adds ``moving``, which is false for each frame at rest. Removes ``media``.

    Args:
        size: A width and a height. With ``None``, pictures keep their size.
        interpolation: One of MMCV's names, such as ``lanczos``. By default it is bilinear, or by
            area where a picture shrinks by half or more.
        still_below: Recognition takes pictures that change by fewer levels for rest. Training sets
            it in ``best.pth``, well below what its clips show. With ``None``, only a flat grey is.
    """

    def __init__(
        self,
        size: tuple[int, int] | None = (256, 256),
        interpolation: str | None = None,
        still_below: float | None = None,
    ) -> None:
        if interpolation and interpolation not in INTERPOLATIONS:
            raise InputError(
                f'The interpolation is one of {", ".join(INTERPOLATIONS)}, not {interpolation!r}.'
            )
        self.size, self.still_below = size, still_below
        self.interpolation = INTERPOLATIONS[interpolation] if interpolation else None

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        media, box = results.pop('media'), results['clip'].box
        window = results.get('window')
        pictures = media.read(results['frame_inds'], box, self.size, self.interpolation, window)
        if results.get('mirrored'):
            pictures = np.ascontiguousarray(pictures[:, :, ::-1])
        if self.still_below is None:
            moving = shows_anything(pictures)
        else:
            moving = picture_changes(pictures) >= self.still_below
        results['moving'] = moving | results.get('moving', False)
        results['imgs'] = list(pictures)
        results['img_shape'] = results['original_shape'] = pictures.shape[1:3]
        results['modality'] = 'RGB'
        return results


class OpenCachedClip(OpenSignClip):
    """``OpenSignClip`` that keeps small videos decoded in memory, up to 1 GiB in a process.

    It pays where the model is so small that decoding rivals it, with ``num_workers=0``.

    Needs ``clip`` and ``fps``. Adds ``media``, ``frame_inds``, ``positions`` and ``streams``.

    Args:
        modality, reader, stream: As in ``OpenSignClip``.
        size: Keep the pictures at this width and height, which should be ``DecodeSignClip``'s, so
            that larger videos fit too. A row with a ``box`` is kept at its own size.
    """

    def __init__(
        self,
        modality: str = 'video',
        reader: str = 'pyav',
        stream: Mapping[str, Any] | None = None,
        size: tuple[int, int] | None = None,
    ) -> None:
        super().__init__(modality, reader, stream)
        self.size = (size[0], size[1]) if size else None

    def open(self, clip: Clip) -> Media:
        path = getattr(clip, self.modality)
        if not isinstance(self.stream, PictureStream) or path is None or not path.is_file():
            return super().open(clip)
        status, size = path.stat(), None if clip.box or clip.window else self.size
        key = (self.stream.name, path, clip.fps, size, status.st_size, status.st_mtime_ns)
        if key not in _videos:
            video = super().open(clip)
            assert isinstance(video, FrameSource)
            if (decoded := _decode_if_small(video, size)) is None:
                return video
            _videos[key] = decoded
            while sum(kept.frames.nbytes for kept in _videos.values()) > _CACHE_BYTES:
                _videos.popitem(last=False)
        _videos.move_to_end(key)
        return _videos[key]


def _decode_if_small(video: FrameSource, size: tuple[int, int] | None) -> ArrayFrames | None:
    pictures = []
    for picture in video.stream(size=size):
        if picture.nbytes * len(video.timeline) > _LARGEST_VIDEO_BYTES:
            return None
        pictures.append(picture)
    decoded = ArrayFrames(np.stack(pictures))
    decoded.timeline = video.timeline
    return decoded


class AddDepthChannel(OpenSignClip):
    """Depth at the same moments as a fourth channel, to be cropped and flipped with the colour.

    Needs ``clip``, ``fps``, ``positions``, and ``imgs`` and ``img_shape`` from ``DecodeSignClip``.
    Changes ``imgs``.

    Args:
        reader: ``pyav`` or ``decord``, as in ``OpenSignClip``.
    """

    def __init__(self, reader: str = 'pyav') -> None:
        super().__init__('depth', reader)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        opened = super().transform({key: results[key] for key in results.keys() & _TIMING_KEYS})
        height, width = results['img_shape']
        depths = opened['media'].read(opened['frame_inds'], results['clip'].box, (width, height))
        results['imgs'] = list(np.concatenate([results['imgs'], depths[..., :1]], axis=3))
        return results


class PackSignInputs(Step):
    """Ends a pipeline with arrays. The step that training registers makes tensors of those.

    Needs ``imgs`` or ``keypoint``. Leaves only ``inputs``, and ``data_samples``, which is a dict.

    Args:
        streams: The streams that the model reads, by name, where the pipeline opens several. With
            more than one, ``inputs`` is a dict.
    """

    def __init__(self, streams: Sequence[str] | str = ()) -> None:
        self.streams = (streams,) if isinstance(streams, str) else tuple(streams)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        sample = {'signing': self._signing(results)}
        return {'inputs': self._inputs(results), 'data_samples': sample}

    def _signing(self, results: dict[str, Any]) -> np.ndarray | None:
        """A frame is at rest only if both the pictures and the keypoints say so."""
        kinds = (('imgs', 'moving'), ('keypoint', 'hands_up'))
        flags: list[Any] = [results.get(name) for key, name in kinds if key in results]
        if any(one is None for one in flags) or len(set(map(np.shape, flags))) != 1:
            return None
        return np.any(flags, axis=0)

    def _inputs(self, results: dict[str, Any]) -> Frames:
        keys = results.get('streams', {})
        if not self.streams:
            if len(keys) > 1:
                tell_once(
                    f'The pipeline opens {" and ".join(keys)}, and the model gets only one. Name '
                    f'what it reads, as in PackSignInputs(streams={tuple(keys)}).'
                )
            return _as_array(results, 'imgs' if 'imgs' in results else 'keypoint')
        if lacking := [name for name in self.streams if keys.get(name) not in results]:
            raise InputError(f'The pipeline packs the stream "{lacking[0]}", and does not load it.')
        inputs = {name: _as_array(results, keys[name]) for name in self.streams}
        return inputs if len(inputs) > 1 else inputs[self.streams[0]]


def packed_streams(pipeline: Any) -> tuple[str, ...]:
    """The names of the streams that a pipeline gives to its model."""
    opened = tuple(opener.stream.name for opener in openers_of(pipeline))
    packers = [step for step in pipeline.transforms if isinstance(step, PackSignInputs)]
    return next((packer.streams for packer in packers if packer.streams), opened[:1])


def _as_array(results: dict[str, Any], key: str) -> np.ndarray:
    if key.endswith('imgs'):
        return np.stack(results[key])
    return np.ascontiguousarray(results[key], np.float32)
