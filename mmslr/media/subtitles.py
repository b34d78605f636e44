"""Writing timed glosses as subtitles."""

import html
import re
from collections.abc import Iterable
from pathlib import Path

from mmslr.safety import replacing, require_extra, write_text
from mmslr.structures.glosses import TimedGloss

# SRT has no escapes, so an invisible word joiner keeps a gloss from being read as markup.
_WORD_JOINER = '\u2060'


def write_subtitles(path: Path, glosses: Iterable[TimedGloss]) -> None:
    """Write SRT or WebVTT, by the path's suffix."""
    pysubs2 = require_extra('pysubs2', 'annotation')
    kind, subtitles = path.suffix[1:].lower(), pysubs2.SSAFile()
    for gloss in glosses:
        start, end = gloss.milliseconds
        subtitles.append(pysubs2.SSAEvent(start=start, end=end, text=_as_text(gloss.gloss, kind)))
    with replacing(path):
        write_text(path, subtitles.to_string(kind, keep_ssa_tags=True))


def _as_text(gloss: str, kind: str) -> str:
    if kind == 'vtt':
        gloss = html.escape(gloss, quote=False)
    return re.sub(r'[<\\]|--(?=>)', rf'\g<0>{_WORD_JOINER}', gloss)
