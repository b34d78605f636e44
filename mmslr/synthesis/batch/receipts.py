"""The record of a finished clip, which holds only while its inputs and settings do."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmslr.media.digests import content_digest, digest, stamp_of
from mmslr.safety import write_json
from mmslr.structures import Clip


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
            stamp = stamp_of(self.inputs)
            same = stored['settings'] == digest(self.settings) and (
                stored['stamp'] == digest(stamp) or stored['content'] == content_digest(stamp)
            )
            return dict(stored['result']) if same else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def fingerprint(self) -> dict[str, str]:
        """Take this before the work, so that a change during it is noticed too."""
        stamp = stamp_of(self.inputs)
        digests = {'settings': digest(self.settings), 'stamp': digest(stamp)}
        return {**digests, 'content': content_digest(stamp)}

    def write(self, fingerprint: Mapping[str, str], result: Mapping[str, Any]) -> None:
        write_json(self.path, {**fingerprint, 'source': str(self.inputs[0]), 'result': result})

    def other_source(self) -> str | None:
        """The file that it was written for, if that has both another path and other content."""
        try:
            stored = json.loads(self.path.read_bytes())
            source = stored.get('source', 'another video of that name')
            is_elsewhere = source != str(self.inputs[0])
            if is_elsewhere and stored['content'] != content_digest(stamp_of(self.inputs)):
                return source
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return None


def picture_settings(clip: Clip) -> list[Any]:
    """What a row says of its pictures. Receipts from before ``pixel_aspect`` still hold."""
    return [clip.box, clip.fps] + [clip.pixel_aspect] * bool(clip.pixel_aspect)
