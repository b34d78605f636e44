"""The cells of an ``.xlsx`` file, as the text that the spreadsheet shows."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

from mmslr.safety import InputError
from mmslr.safety.archives import ARCHIVE_ERRORS, open_archive
from mmslr.safety.limits import MAX_MANIFEST_ROWS, MAX_TEXT_BYTES, check_limit


class DateCell(str):
    """A date, which in a column of names is a name that the spreadsheet has mangled."""


def read_sheets(path: Path) -> list[list[list[str]]]:
    """The rows of each visible sheet."""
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
                list(_rows(path, sheet, formulas[sheet.title]))
                for sheet in results.worksheets
                if sheet.sheet_state == 'visible'
            ]
    except InputError:
        raise
    except (*ARCHIVE_ERRORS, LookupError, TypeError, SyntaxError) as error:
        raise InputError(
            f'{path}: not a readable .xlsx workbook. Save it again, as .xlsx or as CSV UTF-8.'
        ) from error


def _rows(path: Path, results: Any, formulas: Any) -> Iterator[list[str]]:
    # Some programs state a wrong extent for the sheet, which would drop rows in silence.
    results.reset_dimensions()
    formulas.reset_dimensions()
    merged = _merged_cells(results)
    # By column: the text of the latest merged cell, and the last row that it covers.
    covering: dict[int, tuple[str, int]] = {}
    for number, rows in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        check_limit(number, MAX_MANIFEST_ROWS, 'rows', path)
        texts = [_text(*cells) for cells in zip(*rows, strict=True)]
        for column, last_row in merged.get(number, ()):
            if column < len(texts):
                covering[column] = texts[column], last_row
        for column, (text, last_row) in covering.items() if any(texts) else ():
            if number <= last_row:
                texts += [''] * (column + 1 - len(texts))
                texts[column] = text
        yield texts


def _merged_cells(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row: the column, from 0, and last row. Only the first row stores what all show."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists them only for a sheet that it loads whole, as objects in memory.
    with sheet._get_source() as source:
        ranges = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', source.read())
    merged: dict[int, list[tuple[int, int]]] = {}
    for cells in ranges:
        column, first_row, _, last_row = range_boundaries(cells.decode())
        merged.setdefault(first_row, []).append((column - 1, last_row))
    return merged


def _text(result: Any, formula: Any) -> str:
    value = result.value
    # A gloss such as =SUM is stored as a formula, with an error for its result or with none.
    if formula.data_type == 'f' and (result.data_type, value) in (('n', None), ('e', '#NAME?')):
        return str(formula.value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date):
        return DateCell(str(value).removesuffix(' 00:00:00'))
    if isinstance(value, int | float) and float(value).is_integer():
        padded = re.fullmatch('0+', result.number_format or '')
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    # Excel stores the carriage return of pasted text as this code, which openpyxl leaves in.
    return '' if value is None else str(value).replace('_x000D_', '\r')
