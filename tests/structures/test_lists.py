import pytest

from mmslr.corpora import read_mm_wlauslan
from mmslr.safety import InputError
from mmslr.structures.text import read_ids

KNOWN = {'id', 'two  spaces', 'caf\u00e9', '007'}


@pytest.mark.parametrize(
    ('text', 'ids'),
    [
        ('\ufeffID\r\n 007 \r\n\r\ncafe\u0301', ['007', 'caf\u00e9']),
        ('two  spaces\r007\r', ['two  spaces', '007']),
        ('id\n007\n007\n', ['id', '007', '007']),
    ],
)
def test_ids_keep_their_order_and_their_inner_spaces(tmp_path, text, ids):
    (tmp_path / 'ids.txt').write_bytes(text.encode())
    assert read_ids(tmp_path / 'ids.txt', KNOWN, 'a clip') == ids


@pytest.mark.parametrize(
    ('text', 'message'),
    [('007\n\n7\n', 'line 3: "7" is not the id of a clip'), ('ID\n\n', 'lists no ids')],
)
def test_a_stray_line_and_an_empty_list_are_named(tmp_path, text, message):
    (tmp_path / 'ids.txt').write_text(text)
    with pytest.raises(InputError, match=message):
        read_ids(tmp_path / 'ids.txt', KNOWN, 'a clip')


@pytest.mark.parametrize(
    'form',
    ['{}', '"{}"', '{}.mp4', '{}_rgb', 'rgb/{}_rgb.mp4', r'C:\My clips\{}_depth.MP4', '{},HOUSE',
     '{}\tICE CREAM', '{} HOUSE', '{};;', '{}_skeleton.mp4', '{}_rgb.mp4.npy', '{}-2.pickle',
     '"{}_rgb.mp4","a/b"'],
)  # fmt: skip
def test_an_answers_order_and_a_test_list_follow_one_rule(tmp_path, form):
    ids = ['00002_kr', '00001_kl']
    path = tmp_path / 'ids.txt'
    path.write_text('\n'.join(['', 'ID,gloss', *map(form.format, ids)]))
    assert read_ids(path, set(ids), 'a clip') == ids
    assert [clip.id for clip in read_mm_wlauslan(tmp_path, test_list=path).clips] == ids


@pytest.mark.parametrize('line', ['007_R45', '0071', '007.5', '007, café', '007 café'])
def test_no_line_passes_for_a_shorter_id(tmp_path, line):
    (tmp_path / 'ids.txt').write_text(line, 'utf-8')
    with pytest.raises(InputError, match='line 1'):
        read_ids(tmp_path / 'ids.txt', KNOWN, 'a clip')
