"""NIST's formats: STM for references, CTM for hypotheses, and trn for either.

sclite gives a meaning to some marks in a gloss, such as ``;`` and a final ``*``. Here they are
text, so the two can disagree on a corpus that uses them.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from mmslr.evaluation.wer import EMPTY, Protocol, Transcript
from mmslr.safety import InputError

# A line's number and its fields.
Line = tuple[int, list[str]]

_TIME = re.compile(r'[+-]?\d{0,20}[.,]?\d{1,20}(e[+-]?\d{1,3})?', re.IGNORECASE)
_UNSCORED = 'IGNORE_TIME_SEGMENT_IN_SCORING'
# STM cannot leave its signer empty.
_NO_SIGNER = 'unknown'


class Segment(NamedTuple):
    """One of a recording's several STM lines. ``id`` is ``None`` if it is not to be scored."""

    start: float
    end: float
    id: str | None


# By recording and then by channel, in the order of time.
Segments = Mapping[str, Mapping[str, Sequence[Segment]]]


class _Word(NamedTuple):
    start: float
    line: int
    duration: float
    channel: str
    gloss: str


def is_stm_line(fields: list[str]) -> bool:
    return len(fields) >= 5 and all(map(_TIME.fullmatch, fields[3:5]))


def is_ctm_line(fields: list[str]) -> bool:
    """A sixth field is the confidence."""
    numbers = fields[2:4] + [field for field in fields[5:] if field != 'NA']
    return len(fields) in (5, 6) and all(map(_TIME.fullmatch, numbers))


def is_trn_line(fields: list[str]) -> bool:
    return fields[-1].startswith('(') and fields[-1].endswith(')')


def parse_trn(path: Path, lines: Iterable[Line]) -> Iterator[tuple[int, Transcript]]:
    for number, fields in lines:
        text, opening, name = ' '.join(fields).rpartition('(')
        if not (opening and name.endswith(')') and name[:-1].strip()):
            raise InputError(f'{path}, line {number}: not a trn line. Write: glosses... (id)')
        glosses = _glosses(text.split(), path, number)
        yield number, Transcript(_decode_name(name[:-1].strip()), glosses, glosses)


def find_segments(path: Path, lines: Iterable[Line]) -> Segments:
    """The recordings of an STM file that are not one sentence."""
    recordings: dict[str, list[list[str]]] = {}
    for number, fields in lines:
        if not is_stm_line(fields):
            raise InputError(
                f'{path}, line {number}: not an STM line. Write: id channel signer start end '
                'glosses...'
            )
        recordings.setdefault(fields[0], []).append(fields)
    segments: dict[str, dict[str, list[Segment]]] = {}
    for name, parts in recordings.items():
        if len(parts) > 1 or _segment(parts[0]).id is None:
            for fields in sorted(parts, key=lambda fields: _seconds(fields[3])):
                segments.setdefault(name, {}).setdefault(fields[1], []).append(_segment(fields))
    return segments


def parse_stm(path: Path, lines: Iterable[Line]) -> Iterator[tuple[int, Transcript]]:
    lines = list(lines)
    segmented = find_segments(path, lines)
    for number, fields in lines:
        has_label = len(fields) > 5 and fields[5].startswith('<') and fields[5].endswith('>')
        glosses = _glosses(fields[5 + has_label :], path, number)
        if name := _segment(fields).id if fields[0] in segmented else _decode_name(fields[0]):
            signer = '' if fields[2] == _NO_SIGNER else _decode_name(fields[2])
            yield number, Transcript(name, glosses, glosses, signer=signer)


def parse_ctm(
    path: Path, lines: Iterable[Line], segments: Segments | None = None
) -> Iterator[tuple[int, Transcript]]:
    """A recording's lines may lie anywhere. Its glosses go by time, and then by line."""
    recordings: dict[str, list[_Word]] = {}
    for number, fields in lines:
        if not is_ctm_line(fields):
            raise InputError(
                f'{path}, line {number}: not a CTM line. Write one gloss a line: id channel start '
                'duration gloss'
            )
        word = _Word(_seconds(fields[2]), number, _seconds(fields[3]), fields[1], fields[4])
        recordings.setdefault(fields[0], []).append(word)
    for recording, words in recordings.items():
        if segments and recording in segments:
            sentences = _assign_to_segments(path, sorted(words), segments[recording])
        else:
            sentences = {_decode_name(recording): sorted(words)}
        for name, members in sentences.items():
            glosses = tuple(word.gloss for word in members if word.gloss != EMPTY)
            yield words[0].line, Transcript(name, glosses, glosses)


def _assign_to_segments(
    path: Path, words: Sequence[_Word], channels: Mapping[str, Sequence[Segment]]
) -> dict[str, list[_Word]]:
    """As in sclite, a gloss joins the first segment that ends after its middle, or the last."""
    sentences: dict[str, list[_Word]] = {
        segment.id: [] for segments in channels.values() for segment in segments if segment.id
    }
    ends = {name: list(accumulate((s.end for s in own), max)) for name, own in channels.items()}
    places = dict.fromkeys(channels, 0)
    for word in words:
        channel = word.channel if len(channels) > 1 else next(iter(channels))
        if channel not in channels:
            raise InputError(
                f'{path}, line {word.line}: the references have no channel "{channel}" for this '
                f'recording. Write one of {", ".join(channels)}.'
            )
        middle, last = word.start + word.duration / 2, len(ends[channel]) - 1
        places[channel] = bisect_right(ends[channel], middle, places[channel], last)
        if name := channels[channel][places[channel]].id:
            sentences[name].append(word)
    return sentences


def _segment(fields: list[str]) -> Segment:
    start, end = _seconds(fields[3]), _seconds(fields[4])
    name = f'{_decode_name(fields[0])}/{fields[1]}/{start}-{end}'
    return Segment(start, end, None if fields[-1].upper() == _UNSCORED else name)


def _seconds(field: str) -> float:
    return float(field.replace(',', '.'))


def _glosses(fields: list[str], path: Path, number: int) -> tuple[str, ...]:
    if '/' in fields and {'{', '}'} <= set(fields):
        raise InputError(
            f'{path}, line {number}: alternatives such as {{ A / B }} are not scored. Choose one, '
            'or score with sclite.'
        )
    return tuple(fields)


def nist_name(text: str) -> str:
    """An id or a signer as one field: spaces and ``;``, the comment mark, are percent-encoded."""
    return re.sub(r'[\s;]', lambda match: quote(match[0]), text)


def _decode_name(field: str) -> str:
    return unquote(field) if nist_name(unquote(field)) == field else field


def format_stm(transcripts: Iterable[Transcript]) -> str:
    return ''.join(
        f'{nist_name(t.id)} 1 {nist_name(t.signer) or _NO_SIGNER} 0.0 1000000.0 <o> '
        f'{" ".join(t.reference)}\n'
        for t in _in_sclite_order(transcripts)
    )


def format_ctm(transcripts: Iterable[Transcript], protocol: Protocol) -> str:
    """The cleaned hypotheses. The times only give the order of the glosses."""
    return ''.join(
        f'{nist_name(t.id)} 1 {position / 100:.2f} 0.01 {gloss}\n'
        for t in _in_sclite_order(transcripts)
        for position, gloss in enumerate(protocol.clean(t.hypothesis) or [EMPTY])
    )


def _in_sclite_order(transcripts: Iterable[Transcript]) -> list[Transcript]:
    return sorted(transcripts, key=lambda transcript: nist_name(transcript.id))
