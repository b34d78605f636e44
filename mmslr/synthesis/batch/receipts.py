"""The record of a finished clip, which holds only while its inputs and settings do."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from mmslr.safety import write_json
from mmslr.structures import Clip

_Stamp = tuple[tuple[Path, int, int], ...]


@dataclass(frozen=True)
class Receipt:
    """``inputs`` are files or folders of files. ``settings`` is anything that JSON can hold."""

    path: Path
    inputs: Sequence[Path]
    settings: Any

    def read(self) -> dict[str, Any] | None:
        """The result, unless there is none or it is out of date.

        Inputs that were only moved or copied are told from changed ones by their content.
        """
        try:
            stored = json.loads(self.path.read_bytes())
            stamp = _stamp(self.inputs)
            same = stored['settings'] == _digest(self.settings) and (
                stored['stamp'] == _digest(stamp) or stored['content'] == _content(stamp)
            )
            return dict(stored['result']) if same else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def fingerprint(self) -> dict[str, str]:
        """RecoveredClip this before the work, so that a change during it is noticed too."""
        stamp = _stamp(self.inputs)
        digests = {'settings': _digest(self.settings), 'stamp': _digest(stamp)}
        return {**digests, 'content': _content(stamp)}

    def write(self, fingerprint: Mapping[str, str], result: Mapping[str, Any]) -> None:
        write_json(self.path, {**fingerprint, 'source': str(self.inputs[0]), 'result': result})

    def other_source(self) -> str | None:
        """The file that it was written for, if that has both another path and other content."""
        try:
            stored = json.loads(self.path.read_bytes())
            source = stored.get('source', 'another video of that name')
            if source != str(self.inputs[0]) and stored['content'] != _content(_stamp(self.inputs)):
                return source
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return None


def picture_settings(clip: Clip) -> list[Any]:
    """What a row says of its pictures. Receipts from before ``pixel_aspect`` still hold."""
    return [clip.box, clip.fps] + [clip.pixel_aspect] * bool(clip.pixel_aspect)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _stamp(inputs: Sequence[Path]) -> _Stamp:
    """Each readable file, with its size and the time of its last change."""
    files = [file for path in inputs for file in [path, *sorted(path.glob('[!.]*'))]]
    stats = [(f, f.stat()) for f in files if os.path.isfile(f) and os.access(f, os.R_OK)]
    return tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)


# The clips of one long recording follow one another, and it is read once for them all.
@lru_cache(maxsize=8)
def _content(stamp: _Stamp) -> str:
    digest = hashlib.sha256()
    for path, _, _ in stamp:
        with path.open('rb') as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
