"""No quotation mark moves a cell into another column or row."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmslr.safety import InputError
from mmslr.structures.tables import read_table, write_table

HEADER = ['id', 'gloss', 'sentence', 'note']
QUOTATIONS = {
    'over rows': [['a', 'A', 'x', '"Come.'], ['b', 'B', 'x', 'Sit.'], ['c', 'C', 'x', 'Look."']],
    'in a middle column': [['a', 'A', '"Come.', 'x'], ['b', 'B', 'Look."', 'y']],
    'never closed': [['a', 'A', '"Come.', 'x'], ['b', 'B', 'Sit.', 'y']],
    'ditto marks': [['a', 'A', 'Come.', 'x'], ['b', 'B', '"', 'y'], ['c', 'C', '"', 'z']],
    'text after it': [['a', '"well" YES', '"Yes" he said.', 'x'], ['b', 'B', 'Sit.', 'y']],
}


def typed(path, rows, delimiter):
    path.write_text(''.join(f'{delimiter.join(row)}\n' for row in [HEADER, *rows]))
    return path


def read(path):
    return [list(cells.values()) for _, cells in read_table(path, ('id', 'gloss')).rows()]


@pytest.mark.parametrize('delimiter', '\t|')
@pytest.mark.parametrize(
    'rows', [*QUOTATIONS.values(), [['a', '"GO', 'home"', 'x']]], ids=[*QUOTATIONS, 'over cells']
)
def test_between_tabs_or_pipes_they_are_text(tmp_path, rows, delimiter):
    assert read(typed(tmp_path / 'a.tsv', rows, delimiter)) == rows


@pytest.mark.parametrize('delimiter', ',;')
@pytest.mark.parametrize('name', QUOTATIONS)
def test_between_commas_they_are_named(tmp_path, name, delimiter):
    with pytest.raises(InputError, match=r'row [23]: a quotation mark'):
        read(typed(tmp_path / 'a.csv', QUOTATIONS[name], delimiter))


def test_short_rows_are_not_swallowed_either(tmp_path):
    rows = [['a', 'A', '"Come.'], ['b', 'B'], ['c', 'C', 'Look."']]
    for delimiter in '\t,':
        with pytest.raises(InputError, match='row 2: .*3 lines that look like rows'):
            read(typed(tmp_path / 'a.txt', rows, delimiter))


@pytest.mark.parametrize('delimiter', ',;\t|')
def test_a_spreadsheets_cell_of_several_lines_stays_one(tmp_path, delimiter):
    rows = [
        ['a', '"well" YES', 'One,\ntwo', 'Red,\nblue, green, pink, and "grey"'],
        ['b', 'B', f'x{delimiter}y', ''],
    ]
    with (tmp_path / 'a.csv').open('w', newline='') as file:
        csv.writer(file, delimiter=delimiter).writerows([HEADER, *rows])
    assert read(tmp_path / 'a.csv') == rows


cells = st.text('",\n\t a', max_size=12).map(lambda text: f'x{text}x')


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(st.lists(cells, min_size=4, max_size=4), max_size=3))
def test_what_mmslr_writes_is_never_in_doubt(tmp_path_factory, rows):
    rows = [*rows, ['a', 'A', 'x', 'one\nb,B,x,two']]
    write_table(path := tmp_path_factory.getbasetemp() / 'quoted.csv', HEADER, rows)
    assert read(path) == rows
