"""Sentences from any file that holds them: STM, CTM, trn, a table, a test run, or plain text."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mmslr.safety import InputError
from mmslr.safety.limits import MAX_SENTENCE_GLOSSES, check_limit
from mmslr.scoring import nist
from mmslr.scoring.plain_text import are_set_off, most, refuse_other_formats
from mmslr.scoring.predictions import read_predictions
from mmslr.scoring.transcript import Transcript
from mmslr.structures import Clip, read_manifest
from mmslr.structures.cells import read_labels
from mmslr.structures.manifest import read_manifest_table
from mmslr.structures.sign_folders import is_corpus_folder
from mmslr.structures.tables import WORKBOOK_SUFFIXES, MissingColumnError, Table
from mmslr.structures.text import normal_text, read_lines

_TABLE_SUFFIXES = ('.csv', '.xls', '.ods', *WORKBOOK_SUFFIXES)
_NIST_SUFFIXES = ('.stm', '.ctm', '.trn')


def is_test_run(path: Path) -> bool:
    if path.is_dir():
        return (path / 'predictions.json').is_file() or not is_corpus_folder(path)
    return path.suffix.lower() == '.json'


def read_transcripts(path: Path, encoding: str | None = None) -> dict[str, Transcript]:
    """The sentences, keyed by their ids as a CTM file spells them.

    Only a test run has two sides. Any other file's glosses stand as both the reference and the
    hypothesis. A table's ``split`` is in ``extra``.
    """
    return SentenceFile(path, encoding).transcripts()


class SentenceFile:
    """``kind`` is run, table, stm, ctm, trn or text. The last four have ``lines``."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.lines: list[nist.Line] = []
        self.line_count = 0
        self.has_id_column = False
        self._rows: Iterable[tuple[int, Transcript]] = ()
        self.kind = self._read(encoding)

    def segments(self) -> nist.Segments:
        return nist.find_segments(self.path, self.lines) if self.kind == 'stm' else {}

    def transcripts(self, segments: nist.Segments | None = None) -> dict[str, Transcript]:
        """It can be called once. A CTM file's glosses are shared out among ``segments``."""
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
            refuse_other_formats(path, self.lines, raw_lines)
            self.has_id_column = are_set_off(self.lines, raw_lines)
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


def _without_comments(raw_lines: Iterable[str]) -> Iterator[nist.Line]:
    for number, line in enumerate(raw_lines, 1):
        fields = normal_text(line).split()
        if fields and not fields[0].startswith(';;') and fields[0] != '#':
            yield number, fields


def _kind_of(lines: list[list[str]]) -> str:
    """Under another suffix, NIST's times and ids would pass for glosses."""
    # Numbers as glosses are whole.
    if any(mark in ''.join(fields[2:5]) for fields in lines for mark in '.,'):
        if most(lines, nist.is_ctm_line):
            return 'ctm'
        if most(lines, nist.is_stm_line):
            return 'stm'
    return 'trn' if most(lines, nist.is_trn_line) else 'text'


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
