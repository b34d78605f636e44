"""What the readers of public corpora share: finding a release's files, and reading its labels."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.text import read_text

# How many levels below and above the folder that the user named a release is looked for.
_LEVELS = 4
# A folder with more entries holds clips or frames, and listing what lies in it takes minutes.
_MAX_ENTRIES = 300


@dataclass(frozen=True)
class Release:
    """What a corpus reader returns: every labelled clip, on disk or not, and notes for the user."""

    name: str
    clips: list[Clip]
    official_counts: Mapping[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    isolated: bool = False


def existing_root(root: str | Path) -> Path:
    path = Path(os.path.abspath(root))
    if not os.path.exists(path):
        raise InputError(f'{root}: no such folder. Name the folder of the unpacked corpus.')
    return path


def find_base(root: Path, *patterns: str) -> Path | None:
    """The folder in which a pattern matches: ``root``, or one below or above it.

    The patterns are tried in order.
    """
    levels = [*_levels_from(root), *([parent] for parent in root.parents[:_LEVELS])]
    for pattern in patterns:
        for level in levels:
            found = {folder.resolve(): folder for folder in level if _matches(folder, pattern)}
            if len(found) > 1:
                first, second, *_ = found.values()
                raise InputError(f'{root}: both {first} and {second} hold the corpus. Name one.')
            if found:
                return found.popitem()[1]
    return None


def require_base(root: Path, corpus: str, *patterns: str) -> Path:
    if base := find_base(root, *patterns):
        return base
    raise InputError(
        f'{root}: {corpus} is not here, as no {patterns[0]} lies in, below or above it. Unpack '
        'the release with its labels, and name its folder.'
    )


def walk(folder: Path, is_clip: Callable[[str], object] = lambda name: False) -> Iterator[Path]:
    """Every file below a folder, through links, and each folder of frames as one entry."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        base, clips = Path(parent), set(filter(is_clip, folders))
        folders[:] = sorted(filter(_is_visible, set(folders) - clips))
        yield from (base / name for name in sorted([*files, *clips]) if _is_visible(name))


def read_json(path: Path, encoding: str | None) -> Any:
    text = read_text(path, encoding)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path}: not valid JSON ({error}). Download it again.') from error


def keep_downloaded(release: Release, found: set[str]) -> Release:
    """For corpora whose colour and depth videos are separate downloads: drop an absent column.

    ``found`` holds the columns with any file on disk.
    """
    if found == {'video', 'depth'}:
        return release
    if found == {'depth'}:
        clips, absent = [replace(clip, video=None) for clip in release.clips], 'video'
    else:
        clips, absent = [replace(clip, depth=None) for clip in release.clips], 'depth'
    note = f'No file for the {absent} column was found, so the manifest goes without it.'
    return replace(release, clips=clips, notes=[*release.notes, note])


def _is_visible(name: str) -> bool:
    # Archives made on a Mac hold a metadata file for each real one.
    return not name.startswith(('.', '__MACOSX'))


def _matches(folder: Path, pattern: str) -> bool:
    with suppress(OSError):
        return any(_is_visible(path.name) for path in folder.glob(pattern))
    return False


def _levels_from(root: Path) -> Iterator[list[Path]]:
    level = [root]
    for _ in range(_LEVELS):
        yield level
        level = [child for folder in level for child in _subfolders(folder)]
    yield level


def _subfolders(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as scan:
        entries = list(islice(scan, _MAX_ENTRIES + 1))
        if len(entries) <= _MAX_ENTRIES:
            return sorted(Path(e) for e in entries if _is_visible(e.name) and e.is_dir())
    return []
