"""A client's record of timed glosses as an ELAN or subtitle file."""

import tempfile
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from mmslr.media.elan.writing import ElanFile
from mmslr.media.subtitles import write_subtitles
from mmslr.safety import InputError
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.text import normal_text

Format = Literal['eaf', 'srt', 'vtt']
MEDIA_TYPES = {'eaf': 'application/xml', 'srt': 'application/x-subrip', 'vtt': 'text/vtt'}

# SRT counts up to 100 hours.
_Seconds = Annotated[float, Field(ge=0, lt=360_000)]


class _Gloss(BaseModel):
    gloss: str
    start: _Seconds
    end: _Seconds


class _Record(BaseModel):
    glosses: list[_Gloss]


def export_record(record: bytes, kind: Format) -> bytes:
    """``record`` is JSON, as ``/recognize`` gives it. An ELAN file links to no video."""
    glosses: list[TimedGloss] = []
    for entry in sorted(_Record.model_validate_json(record).glosses, key=lambda one: one.start):
        gloss = TimedGloss(checked_gloss(entry.gloss), entry.start, entry.end, 1.0)
        if gloss.end < gloss.start:
            raise InputError(f'"{gloss.gloss}" ends before it starts. Correct its times.')
        # An isolated sign's glosses are rivals for one span, and only the best goes on a timeline.
        if not glosses or glosses[-1].milliseconds != gloss.milliseconds:
            glosses.append(gloss)
    with tempfile.TemporaryDirectory(prefix='mmslr-') as folder:
        path = Path(folder, f'glosses.{kind}')
        if kind == 'eaf':
            ElanFile(path, video=None).write(glosses)
        else:
            write_subtitles(path, glosses)
        return path.read_bytes()


def checked_gloss(text: str) -> str:
    """A client's gloss, normalized as in a manifest. Refused if an ELAN file cannot hold it."""
    if not (gloss := normal_text(text)):
        raise InputError('The sign has no name. Give it one.')
    for letter in gloss:
        if unicodedata.category(letter) in ('Cc', 'Cs') or letter in '\ufffe\uffff':
            raise InputError(f'A gloss cannot hold the character U+{ord(letter):04X}. Retype it.')
    return gloss
