"""From a row of the manifest to pictures."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from mmslr.compat.registries import TASK_UTILS, TRANSFORMS, Pipeline, Transform
from mmslr.datasets.estimated import EstimatedKeypoints
from mmslr.datasets.streams import Media, PictureStream, Stream
from mmslr.media import Keypoints
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_CLIP_FRAMES, check_limit
from mmslr.structures import Clip

INTERPOLATIONS = {
    'nearest': cv2.INTER_NEAREST,
    'bilinear': cv2.INTER_LINEAR,
    'bicubic': cv2.INTER_CUBIC,
    'area': cv2.INTER_AREA,
    'lanczos': cv2.INTER_LANCZOS4,
}
# Two recordings of one clip may end this many frames apart.
_SPARE_FRAMES = 4


@TRANSFORMS.register_module()
class OpenSignClip(Transform):
    """Begins a stream: finds the frames of a clip's span at the model's rate, and decodes none.

    A second one, after the first stream's transforms, begins another at the same moments.

    Needs ``clip`` and ``fps``. Takes ``media`` or ``opened`` (by stream) if they are open already,
    and ``positions`` to pick the same moments as another clip.
    Adds ``media``, ``frame_inds`` (into the file), ``positions`` (within the resampled span),
    ``span_frames`` (its length) and ``streams`` (the key of each one's frames). After a flip it
    adds ``mirrored``.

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
        self.stream: Stream = TASK_UTILS.build(stream) if stream else file_stream(modality, reader)
        self.modality = self.stream.column
        self.reader = reader
        self.frame_multiple = frame_multiple

    def open(self, clip: Clip) -> Media:
        return self.stream.open(clip)

    def whole_groups(self, frames: np.ndarray) -> np.ndarray:
        """Those of a span's frames that are read. A span shorter than one group stays whole."""
        return frames[: len(frames) - len(frames) % self.frame_multiple or None]

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        clip, is_first = results['clip'], 'streams' not in results
        self._make_room(results)
        if 'media' not in results:
            results['media'] = results.get('opened', {}).get(self.stream.name) or self.open(clip)
        if is_first and 'frame_inds' in results:
            return results
        if not is_first and results['fps'] and results['media'].timeline.fps is None:
            raise InputError(
                f'its {self.stream.name} has no frame rate, and must keep time with its other '
                'streams. Fill in the fps column.'
            )
        frames = results['media'].timeline.select(clip.start, clip.end, results['fps'])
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
        results['frame_inds'] = frames_at(frames, positions, results['media'])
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


def frames_at(frames: np.ndarray, places: np.ndarray, media: Media | None) -> np.ndarray:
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


def openers_of(pipeline: Pipeline) -> list[OpenSignClip]:
    return [step for step in pipeline.transforms if isinstance(step, OpenSignClip)]


@TRANSFORMS.register_module()
class DecodeSignClip(Transform):
    """Decodes the chosen frames, cropped to the signer's box and resized to ``size``.

    Needs ``clip``, ``media`` and ``frame_inds``. Flips the pictures if ``mirrored`` is set.
    Adds ``imgs``, ``img_shape``, ``original_shape`` and ``modality``, as MMAction2's decoders do.
    Removes ``media``.

    Args:
        size: A width and a height. With ``None``, pictures keep their size.
        interpolation: One of MMCV's names, such as ``lanczos``. By default it is bilinear, or by
            area where a picture shrinks by half or more.
    """

    def __init__(
        self, size: tuple[int, int] | None = (256, 256), interpolation: str | None = None
    ) -> None:
        if interpolation and interpolation not in INTERPOLATIONS:
            raise InputError(
                f'The interpolation is one of {", ".join(INTERPOLATIONS)}, not {interpolation!r}.'
            )
        self.size = size
        self.interpolation = INTERPOLATIONS[interpolation] if interpolation else None

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        media, box = results.pop('media'), results['clip'].box
        pictures = media.read(results['frame_inds'], box, self.size, self.interpolation)
        if results.get('mirrored'):
            pictures = np.ascontiguousarray(pictures[:, :, ::-1])
        results['imgs'] = list(pictures)
        results['img_shape'] = results['original_shape'] = pictures.shape[1:3]
        results['modality'] = 'RGB'
        return results
