"""A folder of pictures, or one photo, as a video."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from mmslr.media.depth import depth_picture
from mmslr.media.frames import FrameSource
from mmslr.media.series import Series, find_series
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_FRAME_SIDE, check_limit
from mmslr.structures import Timeline
from mmslr.structures.listing import PICTURE_SUFFIXES, list_files

_FORMATS = ('PNG', 'JPEG', 'BMP', 'WEBP', 'TIFF')
_PNG_SIGNATURE_BYTES = 8
# Most frames then come in one read, which serves both the checksums and Pillow's small steps.
_BUFFER_BYTES = 1 << 18


class FolderFrames(FrameSource):
    """The numbered pictures of a folder in order, so that 2.png comes before 10.png.

    Args:
        fps: Their rate, if it is known.
        any_names: Take every picture, for a collection that is not one clip.
    """

    def __init__(self, path: Path, fps: float | None, any_names: bool = False) -> None:
        self.path = path
        files = list_files(path, PICTURE_SUFFIXES)
        if not files:
            raise InputError(f'{path}: the folder holds no pictures. Name the folder of frames.')
        self.series = Series(files, []) if any_names else find_series(path, files)
        self.names = self.series.names
        self.timeline = Timeline.regular(len(self.names), fps)

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (_read_picture(self.path / self.names[index]) for index in indices)


class Photo(FrameSource):
    """One picture, as a clip of one frame."""

    def __init__(self, path: Path, fps: float | None) -> None:
        self.path, self.timeline = path, Timeline.regular(1, fps)

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (_read_picture(self.path) for _ in indices)


def _read_picture(path: Path) -> np.ndarray:
    # Unlike OpenCV, Pillow tells the size before it decodes, and refuses a cut-off JPEG.
    try:
        with path.open('rb', _BUFFER_BYTES) as file, Image.open(file, formats=_FORMATS) as image:
            check_limit(max(image.size), MAX_FRAME_SIDE, 'pixels on a side', path)
            if image.format == 'PNG':
                _verify_png(file)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith('I'):
                return depth_picture(np.asarray(image))
            return np.array(image if image.mode == 'RGB' else image.convert('RGB'))
    except Image.DecompressionBombError as error:
        raise InputError(
            f'{path}: the picture is past the limit of {MAX_FRAME_SIDE:,} pixels on a side. '
            'Reduce it.'
        ) from error
    except (OSError, SyntaxError) as error:
        raise InputError(f'{path}: not a readable picture. Replace or remove it.') from error


def _verify_png(file: BinaryIO) -> None:
    """Pillow skips the checksums of the pixels, unless it opens the file a second time."""
    file.seek(_PNG_SIGNATURE_BYTES)
    content, place = memoryview(file.read()), 0
    while place < len(content) and content[place + 4 : place + 8] != b'IEND':
        end = place + 8 + int.from_bytes(content[place : place + 4], 'big')
        if zlib.crc32(content[place + 4 : end]).to_bytes(4, 'big') != content[end : end + 4]:
            raise OSError('wrong checksum')
        place = end + 4
