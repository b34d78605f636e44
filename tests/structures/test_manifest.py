import csv
import io
import unicodedata
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmslr.safety import InputError
from mmslr.structures import Clip, read_manifest, write_manifest
from mmslr.structures.manifest import COLUMNS
from mmslr.structures.text import normal_text

ROWS = [
    ['id', 'video', 'gloss', 'split', 'start', 'end'],
    ['007', 'my clips/été.mp4', 'NA NULL', 'train', '0.5', '1.25'],
    ['1e3', 'видео/b.mp4', 'CAFÉ 你好', 'dev', '', ''],
    ['c', 'c.mp4', 'TRUE', 'test', '2', '3'],
    ['d', 'd.mp4', '007', 'test', '', ''],
]


def expected(folder):
    return (
        Clip('007', 'NA NULL', 'train', video=folder / 'my clips/été.mp4', start=0.5, end=1.25),
        Clip('1e3', 'CAFÉ 你好', 'dev', video=folder / 'видео/b.mp4'),
        Clip('c', 'TRUE', 'test', video=folder / 'c.mp4', start=2, end=3),
        Clip('d', '007', 'test', video=folder / 'd.mp4'),
    )


def as_text(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{'lineterminator': '\n', **dialect}).writerows(rows)
    return text.getvalue()


def read(tmp_path, content, **options):
    path = tmp_path / 'manifest.csv'
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(path, **options).clips


SAVED = {
    'clean': as_text(),
    'tabs': as_text(delimiter='\t'),
    'pipes': as_text(delimiter='|'),
    'semicolons, decimal commas': as_text(delimiter=';')
    .replace('0.5', '0,5')
    .replace('1.2', '1,2'),
    'quoted decimal commas': as_text().replace('0.5', '"0,5"'),
    'all quoted': as_text(quoting=csv.QUOTE_ALL),
    'byte-order mark': '\ufeff' + as_text(),
    'CRLF': as_text(lineterminator='\r\n'),
    'CR': as_text(lineterminator='\r'),
    'header case and spaces': as_text([[f' {name.title()} ' for name in ROWS[0]], *ROWS[1:]]),
    'spaces after commas': as_text().replace(',', ', '),
    'title row': 'Our corpus; March, final\n\n' + as_text(),
    'empty rows': as_text([ROWS[0], [], ROWS[1], [''] * 6, *ROWS[2:], [], []]),
    'empty columns': as_text([[*row, '', ''] for row in ROWS]),
    'two files joined': as_text(ROWS[:3]) + '\ufeff' + as_text([ROWS[0], *ROWS[3:]]),
    'Windows paths': as_text().replace('/', '\\'),
    'decomposed accents': as_text().replace('CAFÉ', unicodedata.normalize('NFD', 'CAFÉ')),
    'odd spaces': as_text().replace('NA NULL', 'NA\u00a0 NULL\u200b'),
    'split names': as_text().replace('dev', 'Valid').replace('train', 'TRAIN'),
    'clock times': as_text().replace('0.5,1.25', '00:00:00.500,0:00:01.25'),
}


@pytest.mark.parametrize('name', SAVED)
def test_a_file_as_people_save_it_gives_the_clean_corpus(tmp_path, name):
    assert read(tmp_path, SAVED[name]) == expected(tmp_path)


def test_a_workbook_gives_the_text_that_it_shows(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(['Notes come first'])
    sheet = workbook.create_sheet()
    for row in ROWS:
        sheet.append([cell or None for cell in row])
    sheet['A2'], sheet['A2'].number_format = 7, '000'
    sheet['E2'], sheet['C4'], sheet['F4'] = 0.5, True, 3.0
    sheet['C2'] = 'NA_x000D_\nNULL'
    workbook.save(tmp_path / 'a.xlsx')
    assert read_manifest(tmp_path / 'a.xlsx').clips == expected(tmp_path)

    sheet['C4'] = date(2024, 3, 1)
    workbook.save(tmp_path / 'a.xlsx')
    with pytest.raises(InputError, match='row 4: the gloss became the date'):
        read_manifest(tmp_path / 'a.xlsx')


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (
        ['id', 'video', 'gloss'],
        ['a', 'a', 'A B'],
        ['b', 'b'],
        [],
        ['c', 'c'],
        ['d', 'd'],
    ):
        workbook.active.append(row)
    workbook.active.merge_cells('C2:C5')
    workbook.save(tmp_path / 'a.xlsx')
    assert [clip.gloss for clip in read_manifest(tmp_path / 'a.xlsx').clips] == ['A B'] * 3 + ['']


@pytest.mark.parametrize('encoding', ['utf-16', 'utf-16-le', 'gb18030'])
def test_another_encoding_must_be_named(tmp_path, encoding):
    with pytest.raises(InputError, match='not UTF-8.*--encoding'):
        read(tmp_path, as_text().encode(encoding))
    assert read(tmp_path, as_text().encode(encoding), encoding=encoding) == expected(tmp_path)


def test_a_path_finds_its_file_however_the_accents_are_stored(tmp_path):
    on_disk = tmp_path / unicodedata.normalize('NFD', 'é.mp4')
    on_disk.touch()
    [clip] = read(tmp_path, 'id,video,gloss\na,é.mp4,A\n')
    assert clip.video.samefile(on_disk)


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('id,video,label\na,a.mp4,A', '"gloss" is missing .found: id, video, label'),
        ('id,video,gloss\na,a,A\nid,gloss,video\nb,B,b', 'row 3: a second header'),
        ('id,gloss\na,A', '"video" is missing'),
        ('id,video,gloss\na,a.mp4,A\na,b.mp4,B', 'row 3: duplicate id "a", also in row 2'),
        ('id,video,gloss,end\na,a.mp4,A,1,5', 'row 2: the row has more cells'),
        ('id,video,gloss\na,a.mp4,"A\nb,b.mp4,B', 'row 2: a quotation mark'),
        ('id,video,gloss,start,end\na,a.mp4,A,2,1', 'row 2: the end, 1 s, is not after'),
        ('id,video,gloss\na,a.mp4,#NAME?', 'row 2: the gloss became the error #NAME'),
        ('id,video,gloss,fps\na,a,A,nan', 'row 2: the fps "nan"'),
        ('id,video,gloss,box\na,a.mp4,A,1 2 3', 'row 2: "1 2 3" is not a box'),
        ('id,video,gloss,split\na,a.mp4,A,', 'row 2: the split is empty'),
        ('id,video,gloss,manifest_version\na,a.mp4,A,2', 'version 2.*Upgrade'),
    ],
)
def test_a_mistake_names_its_row_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_the_stored_manifest_of_version_1_still_opens():
    folder = Path(__file__).resolve().with_name('stored')
    twin = {'signer': 'Ana', 'extra': {'topic': 'weather'}, 'gloss': 'HEUTE REGEN'}
    assert read_manifest(folder / 'manifest_v1.csv').clips == (
        Clip(
            '08133', video=folder / 'clips/a.mp4', depth=folder / 'clips/a_depth.mp4', start=1.5,
            end=3.25, box=(80, 0, 480, 480), **twin,
        ),
        Clip('08133_R45', view='R45', source='08133', video=folder.parent / 'side/a.mp4', **twin),
        Clip('b', '=SUM 你好', 'dev', video=folder / 'frames/b', fps=29.97, extra={'topic': ''}),
        Clip(
            'c', '', 'test', pose=folder / 'points/c.npy', layout='hands42:xyz', fps=30,
            extra={'topic': 'one, two'},
        ),
    )  # fmt: skip


def test_paths_hold_when_the_output_folder_is_a_link(tmp_path):
    (tmp_path / 'disk/deep').mkdir(parents=True)
    (tmp_path / 'data').symlink_to(tmp_path / 'disk/deep')
    clip = Clip('a', 'A', video=tmp_path / 'a.mp4')
    write_manifest(tmp_path / 'data/manifest.csv', [clip])
    assert read_manifest(tmp_path / 'data/manifest.csv').clips == (clip,)


seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
awkward = st.text('=+-@\'",;|\t\r\n\\ 01.aé', max_size=8)
texts = st.one_of(awkward, st.text(st.characters(exclude_categories=['Cs', 'Cc']), max_size=8))


@seeded
@given(name=texts.map(normal_text).filter(bool), gloss=texts.map(normal_text))
def test_text_survives_writing_and_is_never_a_formula(tmp_path_factory, name, gloss):
    path = tmp_path_factory.getbasetemp() / 'written.csv'
    clip = Clip(name, gloss, video=path.with_name('a.mp4'), start=0.1 + 0.2, extra={'note': gloss})
    write_manifest(path, [clip])
    assert read_manifest(path).clips == (clip,)
    for cell in list(csv.reader(io.StringIO(path.read_text('utf-8'))))[1]:
        assert not cell.startswith(tuple('=+-@')) or not cell[1:].strip('0123456789.')


cells = st.one_of(texts, st.sampled_from(['1', '1e999', '-1', '1 2 3 4', '1:00:00', 'points:xy']))
tables = st.builds(
    lambda more, rows, separator: '\n'.join(
        map(separator.join, [['id', 'video', 'gloss', *more], *rows])
    ).encode(),
    st.lists(st.sampled_from(COLUMNS[2:]), max_size=3, unique=True),
    st.lists(st.lists(cells, min_size=2, max_size=6), max_size=3),
    st.sampled_from(',;\t|'),
)


@seeded
@given(content=st.one_of(tables, st.binary()), suffix=st.sampled_from(['csv'] * 4 + ['xlsx']))
def test_any_input_gives_clips_or_a_clear_error(tmp_path_factory, content, suffix):
    path = tmp_path_factory.getbasetemp() / f'any.{suffix}'
    path.write_bytes(content)
    try:
        clips = read_manifest(path).clips
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(clip.id and (clip.video or clip.depth or clip.pose) for clip in clips)


def test_a_row_with_a_separator_too_many_is_refused_even_if_it_ends_empty(tmp_path):
    (tmp_path / 'a.csv').write_text('id,video,gloss,signer,notes\na,a.mp4,YES, GOOD,s1,\n')
    with pytest.raises(InputError, match='row 2: the row has more cells'):
        read_manifest(tmp_path / 'a.csv')
    (tmp_path / 'a.csv').write_text('id,video,gloss,signer,\na,a.mp4,YES,s1,\n,,,,,,,\n')
    assert [clip.signer for clip in read_manifest(tmp_path / 'a.csv').clips] == ['s1']
