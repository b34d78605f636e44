"""Tables with a header, in delimited text or ``.xlsx``, as spreadsheets and people save them."""

import csv
import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from mmslr.safety import InputError, atomic_path
from mmslr.safety.checksums import ARCHIVE_ERRORS, open_archive
from mmslr.safety.errors import MAX_MANIFEST_ROWS, MAX_TEXT_BYTES, check_limit
from mmslr.safety.notices import tell_once
from mmslr.structures.text import normal_text, read_lines, trim

WORKBOOK_SUFFIXES = ('.xlsx', '.xlsm')

_DELIMITERS = ',;\t|'
# Text seldom holds these, so people and programs often separate by them and quote nothing.
_PLAIN_DELIMITERS = '\t|'
_MAX_TITLE_ROWS = 50
# What a spreadsheet would compute, with any apostrophes that already guard it. Not a number.
_FORMULA = re.compile(r"(?!-[\d.]+\Z)'*[=+\-@]")
# What a spreadsheet saves after computing a gloss such as -PLUS. #N/A stays text, as NA does.
_FORMULA_ERRORS = ('#NAME?', '#REF!', '#VALUE!', '#DIV/0!')


class MissingColumnError(InputError):
    """No row of the file is the header that was asked for."""


@dataclass(frozen=True)
class Table:
    """``records`` can be read once. They are numbered as a spreadsheet numbers its rows."""

    path: Path
    header: Sequence[str]
    required: Sequence[str]
    records: Iterator[tuple[int, Sequence[str]]]

    def rows(
        self, problems: list[tuple[int, str]] | None = None
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number and cells. A faulty row is an error, or an entry in ``problems``."""
        for number, record in self.records:
            cells = list(map(trim, record))
            if "'" in ''.join(cells):
                cells = list(map(_unguard, cells))
            if not any(cells) or self._is_header(number, cells):
                continue
            if fault := self._fault(record, cells):
                if problems is None:
                    raise InputError(f'{self.path}, row {number}: {fault}')
                problems.append((number, fault))
                continue
            cells += [''] * (len(self.header) - len(cells))
            yield number, {n: cell for n, cell in zip(self.header, cells, strict=False) if n}

    def _is_header(self, number: int, cells: Sequence[str]) -> bool:
        """Joining two files leaves the second one's header among the rows."""
        if cells[0].lower() not in self.header:
            return False
        names = _header(cells)
        if names != self.header and len(self.required) > 1 and set(self.required) <= set(names):
            raise InputError(
                f'{self.path}, row {number}: a second header names other columns than the first. '
                'Give both parts the same columns, in the same order.'
            )
        return names == self.header

    def _fault(self, record: Sequence[str], cells: Sequence[str]) -> str | None:
        if isinstance(record, _LongRecord) or any(cells[len(self.header) :]):
            return (
                f'the row has more cells than the {len(self.header)} of the header. Name every '
                'column, and put quotes around a cell that holds the separator.'
            )
        for name, cell in zip(self.header, record, strict=False):
            if name in self.required and (isinstance(cell, _DateCell) or cell in _FORMULA_ERRORS):
                kind = 'date' if isinstance(cell, _DateCell) else 'error'
                return f'the {name} became the {kind} {cell}. Format it as text and type it again.'
        return None


def read_table(path: Path, required: Sequence[str], encoding: str | None = None) -> Table:
    """The header is the first row with the ``required`` names. The separator is found from it."""
    closest: list[str] = []
    for header, records in _candidate_headers(path, encoding):
        if set(required) <= set(header):
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise InputError(f'{path}: two columns are named "{twice[0]}". Rename one.')
            return Table(path, header, required, records)
        closest = max(closest, header, key=lambda names: (len({*names} & {*required}), len(names)))
    missing = next(name for name in required if name not in closest)
    found = ', '.join(closest)[:200] or 'nothing'
    raise MissingColumnError(
        f'{path}: the column "{missing}" is missing (found: {found}). Add it to the header row.'
    )


def write_table(
    path: str | Path, header: Sequence[str], rows: Iterable[Sequence[str]], encoding: str = 'utf-8'
) -> None:
    """CSV. A cell that a spreadsheet would compute gains a ``'``, which reading removes."""
    with atomic_path(path) as partial, partial.open('w', encoding=encoding, newline='') as file:
        writer = csv.writer(file, lineterminator='\n')
        # Quotes around every cell tell a cell of several lines from a stray quotation mark.
        quoting_writer = csv.writer(file, lineterminator='\n', quoting=csv.QUOTE_ALL)
        writer.writerow(map(_guard, header))
        for row in rows:
            cells = list(map(_guard, row))
            (quoting_writer if '\n' in ''.join(cells) else writer).writerow(cells)


def _guard(cell: str) -> str:
    cell = trim(cell).replace('\r\n', '\n').replace('\r', '\n')
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _header(cells: Iterable[str]) -> list[str]:
    names = [_unguard(normal_text(cell)).lower() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _candidate_headers(
    path: Path, encoding: str | None
) -> Iterator[tuple[list[str], Iterator[tuple[int, Sequence[str]]]]]:
    """Each way to read one of the first rows as a header, with the records that follow it."""
    if path.suffix.lower() in ('.xls', '.ods', '.numbers'):
        raise InputError(f'{path}: this format is not read. Save it as .xlsx or as CSV UTF-8.')
    if path.suffix.lower() in WORKBOOK_SUFFIXES and os.path.isfile(path):
        for sheet in _read_sheets(path):
            records = enumerate(sheet, 1)
            yield from ((_header(row), records) for _, row in islice(records, _MAX_TITLE_ROWS))
        return
    lines = read_lines(path, encoding)
    for number, line in enumerate(islice(lines, _MAX_TITLE_ROWS), 1):
        for delimiter in _DELIMITERS:
            cells = csv.reader(
                [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
            )
            header = _header(next(cells))
            yield header, _DelimitedText(path, lines, delimiter, line, len(header)).records(number)


class _DelimitedText:
    """The rows of a text table, whose quotation marks may enclose a cell or belong to its text.

    ``header`` is the line of ``width`` names that was just read from ``lines``.
    """

    def __init__(
        self, path: Path, lines: io.StringIO, delimiter: str, header: str, width: int
    ) -> None:
        self._path, self._lines, self._delimiter = path, lines, delimiter
        self._header, self._width = header, width
        self._may_be_plain = delimiter in _PLAIN_DELIMITERS and '"' not in header

    def records(self, header_row: int) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            self._lines, delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        row, short_rows = header_row, 0
        while True:
            row += 1
            try:
                record = self._next_record(reader)
            except csv.Error as error:
                raise InputError(
                    f'{self._path}, row {row}: a quotation mark is out of place, or a cell is too '
                    f'long ({error}). Write a cell such as "well" YES as """well"" YES".'
                ) from error
            if record is None:
                return
            # An unquoted separator shifts the later cells, also where the last of them is empty.
            if any(record) and len(record) > self._header.count(self._delimiter) + 1:
                record = _LongRecord(record)
            if any(record) and len(record) < self._width:
                short_rows += 1
                # Two whole rows show that this file does not leave out empty cells by habit.
                if short_rows == 1 and row > header_row + 2 and self._ends_in_mid_line():
                    # A row typed by hand can end like this too, so it is only a warning.
                    tell_once(
                        f'{self._path}, row {row}: the file ends in the middle of this row, and '
                        'may be cut off. Copy it again, or add a line break if the row is whole.'
                    )
            yield row, record

    def _next_record(self, reader: Iterator[list[str]]) -> list[str] | None:
        start = self._lines.tell()
        try:
            record = next(reader, None)
        except csv.Error:
            if self._may_be_plain and '"' in self._lines_since(start)[0]:
                return self._plain_record(start)
            raise
        if record is None or self._delimiter not in ''.join(record):
            return record
        # Quotes have hidden a separator. Either a cell holds one, or they swallowed other cells.
        first, *later = self._lines_since(start)
        closes_first_cell = '\n' not in record[0] or f'"{self._delimiter}"' in ''.join(later)
        if later and first.startswith('"') and closes_first_cell:
            return record
        like_rows = self._is_row(first) and (not later or any(map(self._is_row, later)))
        if self._may_be_plain and like_rows:
            return self._plain_record(start)
        if later and (like_rows or self._may_be_plain or self._holds_short_row(record)):
            raise csv.Error(
                f'it encloses {len(later) + 1} lines that look like rows; if they are one cell, '
                'put quotes around the first cell of the row too'
            )
        return record

    def _is_row(self, line: str) -> bool:
        return self._width - 1 <= self._separators(line) <= self._header.count(self._delimiter)

    def _holds_short_row(self, record: list[str]) -> bool:
        """Whether a line within a cell has all the cells that come before that one."""
        return any(
            self._separators(line) >= max(column, 2)
            for column, cell in enumerate(record)
            for line in cell.split('\n')[1:]
        )

    def _separators(self, line: str) -> int:
        """Count the separators in a line. One before a space is prose, unless the header has it."""
        spaced = f'{self._delimiter} '
        in_sentences = 0 if self._may_be_plain or spaced in self._header else line.count(spaced)
        return line.count(self._delimiter) - in_sentences

    def _plain_record(self, start: int) -> list[str]:
        self._lines.seek(start)
        return next(csv.reader(self._lines, delimiter=self._delimiter, quoting=csv.QUOTE_NONE))

    def _lines_since(self, start: int) -> list[str]:
        end = self._lines.tell()
        self._lines.seek(start)
        return self._lines.read(end - start).removesuffix('\n').split('\n')

    def _ends_in_mid_line(self) -> bool:
        self._lines.seek(self._lines.tell() - 1)
        return self._lines.read(1) != '\n'


class _LongRecord(list[str]):
    """A line of text with more separators than its header has."""


class _DateCell(str):
    """A date cell. In a column of names, it is a name that the spreadsheet took for a date."""


def _read_sheets(path: Path) -> list[list[list[str]]]:
    """The rows of each visible sheet of an ``.xlsx`` file, as the spreadsheet shows them."""
    import openpyxl  # Slow to import, and few manifests need it.

    try:
        with open_archive(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_limit(unpacked, MAX_TEXT_BYTES, 'bytes', path)
            # openpyxl passes over a sheet, or the formats of numbers, that it cannot find.
            if (damaged := archive.testzip()) is not None:
                raise ValueError(f'{damaged} is damaged')
        with (
            warnings.catch_warnings(),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as results,
            closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        ):
            warnings.simplefilter('ignore')  # They are about styles and validation rules.
            return [
                list(_sheet_rows(path, sheet, formulas[sheet.title]))
                for sheet in results.worksheets
                if sheet.sheet_state == 'visible'
            ]
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, LookupError, TypeError, SyntaxError) as error:
        raise InputError(
            f'{path}: not a readable .xlsx workbook. Save it again, as .xlsx or as CSV UTF-8.'
        ) from error


def _sheet_rows(path: Path, results: Any, formulas: Any) -> Iterator[list[str]]:
    # Some programs state a wrong extent for the sheet, which would drop rows in silence.
    results.reset_dimensions()
    formulas.reset_dimensions()
    merged = _merged_cells(results)
    # By column: the text of the latest merged cell, and the last row that it covers.
    covering: dict[int, tuple[str, int]] = {}
    for number, rows in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        check_limit(number, MAX_MANIFEST_ROWS, 'rows', path)
        texts = [_cell_text(*cells) for cells in zip(*rows, strict=True)]
        for column, last_row in merged.get(number, ()):
            if column < len(texts):
                covering[column] = texts[column], last_row
        for column, (text, last_row) in covering.items() if any(texts) else ():
            if number <= last_row:
                texts += [''] * (column + 1 - len(texts))
                texts[column] = text
        yield texts


def _merged_cells(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row: each merged range's column, from 0, and last row.

    Only the first row of a range stores its text.
    """
    from openpyxl.utils import range_boundaries

    # openpyxl lists them only for a sheet that it loads whole, as objects in memory.
    with sheet._get_source() as source:
        ranges = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    merged: dict[int, list[tuple[int, int]]] = {}
    for cells in ranges:
        column, first_row, _, last_row = range_boundaries(cells.decode())
        merged.setdefault(first_row, []).append((column - 1, last_row))
    return merged


def _cell_text(result: Any, formula: Any) -> str:
    value = result.value
    # A gloss such as =SUM is stored as a formula, with an error for its result or with none.
    if formula.data_type == 'f' and (result.data_type, value) in (('n', None), ('e', '#NAME?')):
        return str(formula.value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date):
        return _DateCell(str(value).removesuffix(' 00:00:00'))
    if isinstance(value, int | float) and float(value).is_integer():
        padded = re.fullmatch('0+', result.number_format or '')
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    # Excel stores the carriage return of pasted text as this code, which openpyxl leaves in.
    return '' if value is None else str(value).replace('_x000D_', '\r')
