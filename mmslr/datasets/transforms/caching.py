"""Decoding a small corpus only once."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS
from mmslr.datasets.streams import Media, PictureStream
from mmslr.datasets.transforms.loading import OpenSignClip
from mmslr.media import ArrayFrames, FrameSource
from mmslr.structures import Clip

_CACHE_BYTES = 1 << 30
_LARGEST_VIDEO_BYTES = 16 << 20

# One for the whole process, so that a teacher, its student and later runs share it.
_videos: OrderedDict[tuple[Any, ...], ArrayFrames] = OrderedDict()


@TRANSFORMS.register_module()
class OpenCachedClip(OpenSignClip):
    """``OpenSignClip`` that keeps small videos decoded in memory, up to 1 GiB in a process.

    It pays where the model is so small that decoding rivals it, with ``num_workers=0``.

    Needs ``clip`` and ``fps``. Adds ``media``, ``frame_inds``, ``positions`` and ``streams``.

    Args:
        modality, reader, stream: Those of ``OpenSignClip``.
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
        status, size = path.stat(), None if clip.box else self.size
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
