"""The files of a folder, as a person sees them."""

import os
import re
from pathlib import Path

from mmslr.safety import InputError
from mmslr.safety.limits import MAX_VIDEO_FRAMES, check_limit

PICTURE_SUFFIXES = ('.png', '.jpg', '.jpeg', '.bmp', '.webp', '.tif', '.tiff')

_NUMBER = re.compile(r'(\d+)')


def list_files(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    """The visible files with these suffixes in natural order, so that 2.png precedes 10.png."""
    try:
        names = [n for n in os.listdir(folder) if n.lower().endswith(suffixes) and n[0] != '.']
    except OSError as error:
        raise InputError(f'{folder}: cannot list the folder ({error.strerror}).') from error
    check_limit(len(names), MAX_VIDEO_FRAMES, 'frames', folder)
    return sorted(names, key=_natural_order)


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(_NUMBER.split(name))]
