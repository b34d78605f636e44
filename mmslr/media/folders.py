"""A folder of pictures, or one photo, as a video; and which files are its frames, in order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from mmslr.media.frames import FrameSource, depth_picture
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_FRAME_SIDE, check_limit
from mmslr.structures import Timeline
from mmslr.structures.text import PICTURE_SUFFIXES, list_files

_WHOLE_NUMBER = re.compile(r'(\d+)')
_DECIMAL_NUMBER = re.compile(r'(\d+(?:\.\d+)?)')
_FRACTION = re.compile(r'\d\.(\d+)')

_FORMATS = ('PNG', 'JPEG', 'BMP', 'WEBP', 'TIFF')
# Most frames then come in one read, where Pillow would take many small steps.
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
                _verify_png(path)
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


def _verify_png(path: Path) -> None:
    """Pillow tests the checksums of the pixels only on an image that it does not also decode."""
    with path.open('rb', _BUFFER_BYTES) as file, Image.open(file, formats=['PNG']) as image:
        image.verify()


# Which files of a folder are the frames of one clip, and in what order.


class _Name(NamedTuple):
    """A file's name, split into its numbers and the words before, between and after them."""

    text: str
    words: tuple[str, ...]
    numbers: tuple[Decimal, ...]


@dataclass(frozen=True)
class Series:
    """``names`` are the frames in order. ``strays`` are the other files of their kind."""

    names: list[str]
    strays: list[str]

    def first_gap(self) -> tuple[str, str] | None:
        """The first neighbours whose numbers leave room for a frame between them."""
        steps = [_step(*pair) for pair in pairwise(_parse(self.names))]
        usual = min(filter(None, steps), default=0)
        pairs = zip(pairwise(self.names), steps, strict=True)
        return next((pair for pair, step in pairs if step >= 2 * usual > 0), None)


def find_series(folder: Path, files: Sequence[str]) -> Series:
    """Leaves out a few ``files`` that are named unlike the rest, and refuses a second series."""
    names = _parse(files)
    frames = _largest_group(names, _prefix)
    if len(frames) < 2 or _prefix(frames[0]) is None:
        # Nothing is numbered, so nothing tells a frame from a stray.
        return Series(list(files), [])
    if not _has_a_counter(frames):
        frames = _largest_group(frames, lambda name: name.words)
        _refuse_parallel_series(folder, frames)

    kept = {name.text for name in frames}
    strays = [name for name in files if name not in kept]
    if len(strays) > max(3, len(frames) // 10) or len(strays) >= len(frames):
        raise _two_series(folder, frames[0].text, strays[0])
    return Series([name.text for name in sorted(frames, key=lambda name: name.numbers)], strays)


def _parse(files: Sequence[str]) -> list[_Name]:
    fractions = _FRACTION.findall('/'.join(files))
    # 0.08 and 0.4 are times. But no program writes 1.10 beside 1.9 for a decimal.
    is_counter = len(set(map(len, fractions))) > 1 and any(
        len(digits) > 1 and digits.endswith('0') for digits in fractions
    )
    number = _WHOLE_NUMBER if is_counter else _DECIMAL_NUMBER
    parts = (number.split(name.lower()) for name in files)
    return [
        _Name(name, tuple(own[::2]), tuple(map(Decimal, own[1::2])))
        for name, own in zip(files, parts, strict=True)
    ]


def _prefix(name: _Name) -> str | None:
    return name.words[0] if name.numbers else None


def _largest_group(names: Sequence[_Name], key: Callable[[_Name], Hashable]) -> list[_Name]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return max(groups.values(), key=len)


def _varying(names: Sequence[_Name]) -> dict[int, int]:
    """How many values each number takes, by its place in the names. Constants are left out."""
    columns = zip(*(name.numbers for name in names), strict=False)
    counts = enumerate(len(set(column)) for column in columns)
    return {place: count for place, count in counts if count > 1}


def _has_a_counter(names: Sequence[_Name]) -> bool:
    """Whether the first number that varies differs in every name, and so orders them alone."""
    place, count = next(iter(_varying(names).items()), (0, 0))
    return count == len(names) and len({name.words[: place + 1] for name in names}) == 1


def _refuse_parallel_series(folder: Path, names: Sequence[_Name]) -> None:
    """Refuse names such as cam1_001 and cam2_001, 001_0 and 001_1, or 1 and 001.

    The fields of a time of day are accepted.
    """
    by_numbers: dict[tuple[Decimal, ...], _Name] = {}
    for name in names:
        if (twin := by_numbers.setdefault(name.numbers, name)) is not name:
            raise _two_series(folder, twin.text, name.text)
    varying = _varying(names)
    if len(varying) != 2:
        return
    camera, frame = sorted(varying, key=varying.__getitem__)
    is_labelled = names[0].words[camera][-1:].isalpha()
    if is_labelled or varying[camera] * varying[frame] == len(names):
        other = next(name for name in names if name.numbers[camera] != names[0].numbers[camera])
        raise _two_series(folder, names[0].text, other.text)


def _two_series(folder: Path, one: str, other: str) -> InputError:
    return InputError(
        f'{folder}: the folder holds more than one series of frames, such as those of {one} and '
        f'{other}. Give each series a folder of its own.'
    )


def _step(first: _Name, second: _Name) -> Decimal:
    """0 unless the two names differ in just one number."""
    steps = [b - a for a, b in zip(first.numbers, second.numbers, strict=False) if a != b]
    return steps[0] if len(steps) == 1 and first.words == second.words else Decimal(0)
