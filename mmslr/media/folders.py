"""A folder of pictures as a video."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mmslr.media.depth import depth_picture
from mmslr.media.frames import FrameSource
from mmslr.media.series import Series, find_series, list_files
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_FRAME_SIDE, check_limit
from mmslr.structures import Timeline

_SUFFIXES = ('.png', '.jpg', '.jpeg', '.bmp', '.webp', '.tif', '.tiff')
_FORMATS = ('PNG', 'JPEG', 'BMP', 'WEBP', 'TIFF')


class FolderFrames(FrameSource):
    """The numbered pictures of a folder in order, so that 2.png comes before 10.png.

    Args:
        fps: Their rate, if it is known.
        any_names: Take every picture, for a collection that is not one clip.
    """

    def __init__(self, path: Path, fps: float | None, any_names: bool = False) -> None:
        self.path = path
        files = list_files(path, _SUFFIXES)
        if not files:
            raise InputError(f'{path}: the folder holds no pictures. Name the folder of frames.')
        self.series = Series(files, []) if any_names else find_series(path, files)
        self.names = self.series.names
        self.timeline = Timeline.regular(len(self.names), fps)

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (_read_picture(self.path / self.names[index]) for index in indices)


def _read_picture(path: Path) -> np.ndarray:
    # Unlike OpenCV, Pillow tells the size before it decodes, and refuses a cut-off JPEG.
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_limit(max(image.size), MAX_FRAME_SIDE, 'pixels on a side', path)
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
