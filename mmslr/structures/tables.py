"""Tables with a header, as spreadsheets and people save them."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mmslr.safety import InputError, atomic_path
from mmslr.structures.delimited import DelimitedText
from mmslr.structures.text import normal_text, read_lines, trim
from mmslr.structures.workbooks import DateCell, read_sheets

WORKBOOK_SUFFIXES = ('.xlsx', '.xlsm')

_DELIMITERS = ',;\t|'
_MAX_TITLE_ROWS = 50
# What a spreadsheet would compute, with any apostrophes that already guard it. Not a number.
_FORMULA = re.compile(r"(?!-[\d.]+\Z)'*[=+\-@]")
# What it shows, and saves, after computing a gloss such as -PLUS. #N/A stays text, as NA does.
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
        if any(cells[len(self.header) :]):
            return (
                f'the row has more cells than the {len(self.header)} of the header. Name every '
                'column, and put quotes around a cell that holds the separator.'
            )
        for name, cell in zip(self.header, record, strict=False):
            if name in self.required and (isinstance(cell, DateCell) or cell in _FORMULA_ERRORS):
                kind = 'date' if isinstance(cell, DateCell) else 'error'
                return f'the {name} became the {kind} {cell}. Format it as text and type it again.'
        return None


def read_table(path: Path, required: Sequence[str], encoding: str | None = None) -> Table:
    """The header is the first row with the ``required`` names. It also shows the separator."""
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
        for sheet in read_sheets(path):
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
            yield header, DelimitedText(path, lines, delimiter, line, len(header)).records(number)
