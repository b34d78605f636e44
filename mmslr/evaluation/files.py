"""Sentences from any file that holds them: STM, CTM, trn, a table, a test run, or plain text."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmslr.evaluation import nist
from mmslr.evaluation.nist import Line
from mmslr.evaluation.predictions import read_predictions
from mmslr.evaluation.wer import Transcript
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_SENTENCE_GLOSSES, check_limit
from mmslr.structures import Clip, read_manifest
from mmslr.structures.manifest import read_labels, read_manifest_table
from mmslr.structures.sign_folders import is_corpus_folder
from mmslr.structures.tables import WORKBOOK_SUFFIXES, MissingColumnError, Table
from mmslr.structures.text import normal_text, read_lines

# Formats that are not scored. One matching line is enough to refuse a file.
_SIGNATURES = {
    'subtitles': re.compile(r'WEBVTT$|\[Script Info\]|[\d:.,]+ --> '),
    'XML or HTML': re.compile(r'<\?xml|<!\w|</|<[\w:]+ [\w:]+=|<\w+>.*</\w+>$'),
    'JSON or program text': re.compile(r'[\[{]$|\{ ?["\']|.*\[ ?["\'{]|.* \[\S+, '),
    'a Praat TextGrid': re.compile(r'File type = '),
    'an HTK label file': re.compile(r'#!MLF!#'),
    'a log of alignments': re.compile(r'(?i)(\S+ )?(ref|hyp|gt|pred) ?[:=] '),
}
_LABEL_HEADING = re.compile(
    r'glosse?s?|(annotation|sentence|label|reference|prediction|transcript(ion)?|target)s?'
    r'|orth|text|hypothes[ie]s|ref|hyp|pred'
)
_ID_HEADING = re.compile(r'(name|file|video|clip|utt(erance)?|sample|key|path|folder|id)\w*')
_DECIMAL_TIME = re.compile(r'[\d:]*\d[.,:]\d+')
_LINES_EXAMINED = 200
# With this many lines, first words that occur nowhere else are ids, not glosses.
_MIN_LINES_UNIQUE_IDS = 20
# With this many lines, distinct first words that references and hypotheses share are ids.
_MIN_LINES_SHARED_IDS = 5

_TABLE_SUFFIXES = ('.csv', '.xls', '.ods', *WORKBOOK_SUFFIXES)
_NIST_SUFFIXES = ('.stm', '.ctm', '.trn')


class SentenceFile:
    """``kind`` is run, table, stm, ctm, trn or text. The last four have ``lines``."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.lines: list[Line] = []
        self.line_count = 0
        self.has_id_column = False
        self._rows: Iterable[tuple[int, Transcript]] = ()
        self.kind = self._read(encoding)

    def expect_ids(self, known: Container[str]) -> None:
        """A line that is just one of these ids is an empty sentence, also if the id has spaces."""
        texts = ((number, fields, ' '.join(fields)) for number, fields in self.lines)
        if self.kind == 'text':
            self.lines = [(n, [text] if text in known else fields) for n, fields, text in texts]

    def segments(self) -> nist.Segments:
        return nist.find_segments(self.path, self.lines) if self.kind == 'stm' else {}

    def transcripts(self, segments: nist.Segments | None = None) -> dict[str, Transcript]:
        """The sentences, keyed by their ids as a CTM file spells them. Call it only once.

        Only a test run has two sides. Any other file's glosses stand as both the reference and the
        hypothesis. A table's ``split`` is in ``extra``. CTM glosses are assigned to ``segments``.
        """
        transcripts: dict[str, Transcript] = {}
        for number, transcript in self._numbered_transcripts(segments):
            where = f'{self.path}, line {number}'
            check_limit(len(transcript.hypothesis), MAX_SENTENCE_GLOSSES, 'glosses', where)
            if transcripts.setdefault(nist.nist_name(transcript.id), transcript) is not transcript:
                raise InputError(
                    f'{where}: duplicate id "{transcript.id}". Give each id one sentence.'
                    + ' If no file has ids, pass --no-ids.' * (self.kind == 'text')
                )
        return transcripts

    def _read(self, encoding: str | None) -> str:
        path, suffix = self.path, self.path.suffix.lower()
        if is_test_run(path):
            self._rows = enumerate(read_predictions(path)[0], 1)
            return 'run'
        if path.is_dir():
            clips = read_manifest(path, encoding).clips
            self._rows = enumerate((_transcript(clip, has_split=True) for clip in clips), 1)
            return 'table'
        if suffix not in _NIST_SUFFIXES:
            with suppress(*(() if suffix in _TABLE_SUFFIXES else (MissingColumnError,))):
                self._rows = _parse_table(read_manifest_table(path, encoding))
                return 'table'
        raw_lines = list(read_lines(path, encoding))
        self.lines, self.line_count = list(_without_comments(raw_lines)), len(raw_lines)
        kind = suffix[1:] if suffix in _NIST_SUFFIXES else _kind_of([f for _, f in self.lines])
        if kind == 'text':
            _refuse_other_formats(path, self.lines, raw_lines)
            self.has_id_column = _has_id_column(self.lines, raw_lines)
            if self.has_id_column:
                self.lines = [
                    (number, _id_and_glosses(raw_lines[number - 1])) for number, _ in self.lines
                ]
        return kind

    def _numbered_transcripts(
        self, segments: nist.Segments | None
    ) -> Iterable[tuple[int, Transcript]]:
        match self.kind:
            case 'stm':
                return nist.parse_stm(self.path, self.lines)
            case 'ctm':
                return nist.parse_ctm(self.path, self.lines, segments)
            case 'trn':
                return nist.parse_trn(self.path, self.lines)
            case 'text':
                return (
                    (number, Transcript(name, tuple(glosses), tuple(glosses)))
                    for number, (name, *glosses) in self.lines
                )
        return self._rows


def is_test_run(path: Path) -> bool:
    if path.is_dir():
        return (path / 'predictions.json').is_file() or not is_corpus_folder(path)
    return path.suffix.lower() == '.json'


def _without_comments(raw_lines: Iterable[str]) -> Iterator[Line]:
    for number, line in enumerate(raw_lines, 1):
        fields = normal_text(line).split()
        if fields and not fields[0].startswith(';;') and fields[0] != '#':
            yield number, fields


def _kind_of(lines: list[list[str]]) -> str:
    """Detect NIST's formats by content, or their times and ids would be scored as glosses."""
    # Times have a decimal mark, and glosses that are numbers do not.
    if any(mark in ''.join(fields[2:5]) for fields in lines for mark in '.,'):
        if _most(lines, nist.is_ctm_line):
            return 'ctm'
        if _most(lines, nist.is_stm_line):
            return 'stm'
    return 'trn' if _most(lines, nist.is_trn_line) else 'text'


def _parse_table(table: Table) -> Iterator[tuple[int, Transcript]]:
    for row, cells in table.rows():
        try:
            clip = Clip(**read_labels(cells))
        except InputError as error:
            raise InputError(f'{table.path}, row {row}: {error}') from error
        yield row, _transcript(clip, has_split='split' in cells)


def _transcript(clip: Clip, has_split: bool) -> Transcript:
    glosses, extra = clip.glosses, {'split': clip.split} if has_split else {}
    return Transcript(clip.id, glosses, glosses, clip.view, clip.source, clip.signer, extra)


# Plain text: refusing other formats that look like it, and telling whether its lines have ids.


def _refuse_other_formats(path: Path, lines: Sequence[Line], raw_lines: Sequence[str]) -> None:
    """Scored as glosses, the marks and times of another format would give a plausible WER."""
    lines = lines[:_LINES_EXAMINED]
    if kind := lines and _other_format(lines, [raw_lines[number - 1] for number, _ in lines]):
        raise InputError(
            f'{path}: this looks like {kind}, which is not scored. Save it as a table with the '
            'columns id and gloss, as STM, CTM or trn, or with one sentence a line.'
        )


def _other_format(lines: Sequence[Line], raw_lines: Sequence[str]) -> str | None:
    sentences = [fields for _, fields in lines]
    for kind, signature in _SIGNATURES.items():
        if any(signature.match(' '.join(fields)) for fields in sentences):
            return kind
    if _most(sentences, lambda fields: sum(map(bool, map(_DECIMAL_TIME.fullmatch, fields))) > 1):
        return 'a list of times'
    _, *headings = sentences[0]
    has_header = (
        not _has_digit(sentences[0][0])
        and _most(sentences[1:], lambda fields: _has_digit(fields[0]))
        and any(_LABEL_HEADING.fullmatch(word.lower()) for word in headings)
    )
    # Glosses are seldom in small letters, and headings mostly are.
    has_header |= len(headings) == 1 and all(
        not word.isupper() and pattern.fullmatch(word.lower())
        for word, pattern in zip(sentences[0], (_ID_HEADING, _LABEL_HEADING), strict=False)
    )
    has_separators = _most(sentences, lambda fields: re.search('[,;|]', fields[0]) or '|' in fields)
    if has_header or has_separators or _most(raw_lines, _has_columns):
        return 'a table with no header "id" and "gloss"'
    return None


def _has_columns(line: str) -> bool:
    """Whether a line is a table row: after a tab, some cell is a sentence or a file name.

    Tabs alone do not tell, since they may also separate glosses.
    """
    _, *cells = filter(None, map(str.strip, line.split('\t')))
    return len(cells) > 1 and any(re.search(r' |\.\w+$', cell) for cell in cells)


def starts_with_ids(path: Path, lines: Sequence[Line]) -> bool:
    """Whether the first word of each reference is its id, rather than its first gloss."""
    firsts = [fields[0] for _, fields in lines]
    others = [gloss for _, fields in lines for gloss in fields[1:]]
    if len(lines) > 1 and all(_may_continue_an_id(fields) for _, fields in lines):
        raise InputError(
            f'{path}: "{" ".join(lines[0][1][:2])}" may be an id with a space. Put a tab after '
            'each id, or pass --ids or --no-ids if the second words are glosses.'
        )
    if look_like_ids(lines):
        return True
    if not others:
        return False
    styles = set(map(_style, set(others)))
    if not _most(firsts, lambda word: _style(word) in styles):
        return True
    recur = len(set(firsts)) < len(firsts) or not set(firsts).isdisjoint(others)
    if not recur and len(lines) >= _MIN_LINES_UNIQUE_IDS:
        return True
    # Glosses are written in capitals, or in a script that has no case. Ids seldom are.
    if recur or not any(map(str.islower, ''.join(firsts))):
        return False
    raise InputError(
        f'{path}: "{firsts[0]}" may be an id or a gloss. Pass --ids if each line starts with its '
        'id, or --no-ids to match the lines by their order.'
    )


def _may_continue_an_id(fields: Sequence[str]) -> bool:
    """Whether the second word is like that of ``clip 1`` or ``s01 take1``, and unlike a gloss."""
    if len(fields) < 3 or not _has_digit(fields[1]) or fields[1] != fields[1].lower():
        return False
    if fields[1].isdecimal():
        return not _has_digit(fields[0])
    return all(gloss == gloss.upper() for gloss in fields[2:]) and (
        fields[1] != fields[1].upper() or fields[1].startswith('(')
    )


def share_ids(references: Sequence[Line], hypotheses: Sequence[Line]) -> bool:
    """Whether the first words pair the lines too well to be glosses."""
    ours, theirs = ([fields[0] for _, fields in lines] for lines in (references, hypotheses))
    pair_up = len(set(ours)) == len(ours) and len(set(ours) & set(theirs)) == len(theirs)
    if not pair_up or all(len(fields) == 1 for _, fields in references):
        return False
    is_reordered = len(ours) == len(theirs) and ours != theirs
    return is_reordered or len(theirs) >= _MIN_LINES_SHARED_IDS


def _has_id_column(lines: Sequence[Line], raw_lines: Sequence[str]) -> bool:
    """Whether one tab parts each line, while spaces separate its other words."""
    texts = [raw_lines[number - 1] for number, _ in lines]
    parted = [text.strip().split('\t') for text in texts if '\t' in text.strip()]
    # A line with no tab at all is an id alone, so it has no more words than other ids have.
    longest = max((len(cells[0].split()) for cells in parted), default=0)
    if any(len(text.split()) > longest for text in texts if '\t' not in text):
        return False
    return all(len(cells) == 2 for cells in parted) and any(
        ' ' in cell.strip() for cells in parted for cell in cells
    )


def _id_and_glosses(line: str) -> list[str]:
    name, _, sentence = line.strip().partition('\t')
    return [normal_text(name), *normal_text(sentence).split()]


def look_like_ids(lines: Sequence[Line]) -> bool:
    return _most(lines, lambda line: _has_digit(line[1][0]))


def are_all_numbers(lines: Sequence[Line]) -> bool:
    return all(word.isdecimal() for _, fields in lines for word in fields)


def _most(items: Sequence[Any], test: Callable[[Any], object]) -> bool:
    """Whether over half pass. A majority decides the format, so that a damaged line is reported."""
    return 2 * sum(bool(test(item)) for item in items) > len(items)


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _style(word: str) -> tuple[bool, bool]:
    """Whether it has capitals, and whether it has small letters."""
    return word != word.lower(), word != word.upper()
