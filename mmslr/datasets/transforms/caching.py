"""Decoding a small corpus only once."""

from collections import OrderedDict

import numpy as np
from mmaction.registry import TRANSFORMS

from mmslr.datasets.streams import Media, PictureStream
from mmslr.datasets.transforms.loading import OpenSignClip
from mmslr.media import ArrayFrames, FrameSource
from mmslr.structures import Clip

_CACHE_BYTES = 1 << 30
_LARGEST_VIDEO_BYTES = 16 << 20

# One for the whole process, so that a teacher, its student and later runs share it.
_videos: OrderedDict[tuple, ArrayFrames] = OrderedDict()


@TRANSFORMS.register_module()
class OpenCachedClip(OpenSignClip):
    """``OpenSignClip`` that keeps small videos decoded in memory, up to 1 GiB in a process.

    It pays where the model is so small that decoding rivals it, with ``num_workers=0``.

    Needs ``clip`` and ``fps``. Adds ``media``, ``frame_inds``, ``positions`` and ``streams``.

    Args:
        modality, reader, stream: Those of ``OpenSignClip``.
    """

    def open(self, clip: Clip) -> Media:
        path = getattr(clip, self.modality)
        if not isinstance(self.stream, PictureStream) or path is None or not path.is_file():
            return super().open(clip)
        status = path.stat()
        key = (self.stream.name, path, clip.fps, status.st_size, status.st_mtime_ns)
        if key not in _videos:
            video = super().open(clip)
            assert isinstance(video, FrameSource)
            if (decoded := _decode_if_small(video)) is None:
                return video
            _videos[key] = decoded
            while sum(kept.frames.nbytes for kept in _videos.values()) > _CACHE_BYTES:
                _videos.popitem(last=False)
        _videos.move_to_end(key)
        return _videos[key]


def _decode_if_small(video: FrameSource) -> ArrayFrames | None:
    pictures = []
    for picture in video.stream():
        if picture.nbytes * len(video.timeline) > _LARGEST_VIDEO_BYTES:
            return None
        pictures.append(picture)
    decoded = ArrayFrames(np.stack(pictures))
    decoded.timeline = video.timeline
    return decoded
