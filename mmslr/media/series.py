"""Which files of a folder are the frames of one clip, and in what order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mmslr.safety import InputError

_WHOLE_NUMBER = re.compile(r'(\d+)')
_DECIMAL_NUMBER = re.compile(r'(\d+(?:\.\d+)?)')
_FRACTION = re.compile(r'\d\.(\d+)')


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
    """Whether the first number that varies differs in every name. What follows is then free."""
    place, count = next(iter(_varying(names).items()), (0, 0))
    return count == len(names) and len({name.words[: place + 1] for name in names}) == 1


def _refuse_parallel_series(folder: Path, names: Sequence[_Name]) -> None:
    """Such as cam1_001 and cam2_001, 001_0 and 001_1, or 1 and 001. A clock's fields pass."""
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
