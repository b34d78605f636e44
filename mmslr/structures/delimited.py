"""The rows of a text table, whose quotation marks may enclose a cell or belong to its text."""

import csv
import io
import warnings
from collections.abc import Iterator
from pathlib import Path

from mmslr.safety import InputError

# Text seldom holds these, so people and programs often separate by them and quote nothing.
_PLAIN_DELIMITERS = '\t|'


class DelimitedText:
    """What follows ``header``, the line of ``width`` names that was just read from ``lines``."""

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
            if any(record) and len(record) < self._width:
                short_rows += 1
                # Two whole rows show that this file does not leave out empty cells by habit.
                if short_rows == 1 and row > header_row + 2 and self._ends_in_mid_line():
                    # People type such a row too, so it is read.
                    warnings.warn(
                        f'{self._path}, row {row}: the file ends in the middle of this row, and '
                        'may be cut off. Copy it again, or add a line break if the row is whole.',
                        stacklevel=1,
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
        """In a sentence a space follows a comma, and between cells only if the header has one."""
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
