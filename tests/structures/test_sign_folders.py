"""Folders as people have them, and sheets with nothing but files and glosses."""

import unicodedata

import pytest

from mmslr.safety import InputError
from mmslr.structures import read_manifest
from mmslr.structures.sign_folders import is_corpus_folder

PLAIN = ['HELLO/1.mp4', 'HELLO/2.mp4', 'BYE/1.mp4']
READ = [
    ('BYE/1.mp4', 'BYE', 'train'),
    ('HELLO/1.mp4', 'HELLO', 'train'),
    ('HELLO/2.mp4', 'HELLO', 'train'),
]


def tree(root, names):
    """A name that ends in a slash is an empty folder."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).mkdir() if name.endswith('/') else (root / name).touch()
    return root


def rows(source):
    return [(clip.id, clip.gloss, clip.split) for clip in read_manifest(source).clips]


def test_litter_is_passed_over_in_silence(tmp_path, capsys):
    litter = ['.DS_Store', 'HELLO/._1.mp4', 'HELLO/Thumbs.db', 'desktop.ini', '.git/a/b.mp4']
    litter += ['__MACOSX/HELLO/._1.mp4', 'BYE/@eaDir/1.mp4/small.jpg']
    assert rows(tree(tmp_path, PLAIN + litter)) == READ
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ('other', 'named'),
    [
        ('EMPTY/', 'EMPTY'),
        ('HELLO/later/', 'HELLO/later'),
        ('HELLO/notes.docx', 'HELLO/notes.docx'),
        ('unsorted.mp4', 'unsorted.mp4'),
        ('signs.xlsx', 'signs.xlsx (1 in all). To read a manifest'),
        ('work_dirs/mine/20260101/log.json', 'work_dirs'),
        ('runs/mine/run.json', 'runs/mine'),
    ],
)
def test_what_is_left_out_is_named_once(tmp_path, capsys, other, named):
    assert rows(tree(tmp_path, [*PLAIN, other])) == rows(tmp_path) == READ
    assert capsys.readouterr().err.count(f': {named}') == 1


def test_names_are_text_in_one_spelling(tmp_path):
    decomposed = unicodedata.normalize('NFD', 'CAFÉ/Zoë.MOV')
    tree(
        tmp_path, [decomposed, 'thank  you /take 10.Mp4', 'thank  you /take 9.mp4', '谢谢/一.WEBM']
    )
    assert rows(tmp_path) == [
        ('CAFÉ/Zoë.MOV', 'CAFÉ', 'train'),
        ('thank  you /take 9.mp4', 'thank you', 'train'),
        ('thank  you /take 10.Mp4', 'thank you', 'train'),
        ('谢谢/一.WEBM', '谢谢', 'train'),
    ]
    assert all(clip.video.is_file() for clip in read_manifest(tmp_path).clips)


def test_each_kind_of_example_gets_its_column(tmp_path):
    tree(tmp_path, ['A/1.npy', 'A/2.pose', 'A/3/0.bmp', 'A/4/0_keypoints.json', 'A/5.avi'])
    clips = read_manifest(tmp_path, fps=12).clips
    assert [bool(clip.pose) for clip in clips] == [True, True, False, True, False]
    assert {clip.fps for clip in clips} == {12}


@pytest.mark.parametrize('suffix', ['mp4', 'npy'])
def test_splits_may_stand_above_the_signs(tmp_path, suffix):
    names = [f'{split}/TRAIN/1.{suffix}' for split in ('Train', 'test', 'validation')]
    splits = ['train', 'test', 'dev']
    assert rows(tree(tmp_path, names)) == list(zip(names, ['TRAIN'] * 3, splits, strict=True))


@pytest.mark.parametrize(
    'names',
    [
        ['TEST/1.mp4', 'TRAIN/1.mp4'],
        ['bus/1.mp4', 'test/1.mp4', 'train/1.mp4'],
        ['bus/1/0.npy', 'train/1/0.npy'],
        ['train/1/0.png'],
    ],
)
def test_train_and_test_are_signs_too(tmp_path, names):
    found = [row[1:] for row in rows(tree(tmp_path, names))]
    assert found == [(name.split('/')[0], 'train') for name in names]


@pytest.mark.parametrize(
    ('names', 'message'),
    [
        ([], 'holds no examples'),
        (['A/1.doc', 'B/1.doc'], 'holds no examples.*A/1.doc, B/1.doc'),
        (['zip/A/1.mp4', 'zip/B/1.mp4'], 'too deep.*If A is a sign, name the folder .*/zip;'),
        (['zip/train/A/1.mp4'], 'too deep.*If A is a sign, name the folder .*/zip/train;'),
        (['A/1.mp4', 'B/ana/1.mp4', 'B/ana/cover.jpg'], 'B/ana/1.mp4 lies too deep'),
        (['train/a1/1.jpg', 'val/b1/1.jpg'], 'train, val look like splits'),
        (['train/1.mp4', 'val/2.mp4'], 'train, val look like splits'),
        (['A/é.mp4', 'A/e\u0301.mp4'], 'two files are named "A/é.mp4"'),
    ],
)
def test_an_unclear_folder_is_refused_with_the_cause(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read_manifest(tree(tmp_path, names))


def test_photos_are_examples_where_a_sign_has_no_video(tmp_path):
    names = ['A/1.jpg', 'A/two.PNG', 'B/1.mp4', 'B/cover.jpg']
    assert [row[:2] for row in rows(tree(tmp_path, names))] == [(n, n[0]) for n in names[:3]]


def test_a_folder_with_a_manifest_stands_for_it(tmp_path):
    (tree(tmp_path, PLAIN) / 'manifest.csv').write_text('id,video,gloss\na,BYE/1.mp4,X\n')
    assert rows(tmp_path) == [('a', 'X', 'train')]


@pytest.mark.parametrize(
    ('names', 'is_corpus'),
    [
        ([*PLAIN, 'cover.png'], True),
        (['a.mp4', 'b.mp4', 'cover.png'], True),
        (['A/1.npy'], True),
        (['1.png', '2.png', 'source.mp4'], False),
        (['1.npy', '2.npy'], False),
        ([], False),
    ],
)
def test_a_corpus_is_told_from_the_frames_of_one_clip(tmp_path, names, is_corpus):
    assert is_corpus_folder(tree(tmp_path, names)) == is_corpus


def test_a_sheet_with_no_ids_names_its_rows_as_the_folder_does(tmp_path):
    sheet = tree(tmp_path, PLAIN) / 'sheet.csv'
    sheet.write_text('Gloss;Video\nBYE;BYE\\1.mp4\nHELLO;./HELLO/1.mp4\nHELLO;HELLO/2.mp4\n')
    assert read_manifest(sheet).clips == read_manifest(tmp_path).clips


def test_spans_and_boxes_of_one_file_get_names_of_their_own(tmp_path):
    sheet = tmp_path / 'sheet.csv'
    sheet.write_text('pose,gloss,start,end,box\na,A,,1.50\na,B,0:00:02\na,C,,,0 0 8 9\na,D\n')
    assert [row[0] for row in rows(sheet)] == ['a@-1.5', 'a@2-', 'a@0_0_8_9', 'a']


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('video,gloss\na,A\na,B\n', 'row 3: a is also in row 2. Remove one, or add an id column'),
        ('video,gloss\n,A\n', 'row 2: the row names no video'),
        ('file,gloss\na,A\n', '"video" is missing .found: file, gloss'),
        ('video,label\na,A\n', '"gloss" is missing .found: video, label'),
    ],
)
def test_a_mistake_in_such_a_sheet_names_its_cause(tmp_path, text, message):
    (tmp_path / 'sheet.csv').write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / 'sheet.csv')


@pytest.mark.parametrize(
    ('train', 'test'),
    [
        ('train', 'test'),
        ('training_set', 'test_set'),
        ('TrainData', 'test-images'),
        ('asl_train', 'asl_test'),
        ('trainset', 'Test 1'),
    ],
)
@pytest.mark.parametrize('file', ['1.jpg', '1.mp4'])
def test_splits_go_by_many_names(tmp_path, train, test, file):
    names = [f'{split}/{sign}/{file}' for split in (train, test) for sign in ('NO', 'YES')]
    wanted = zip(names, ['NO', 'YES'] * 2, ['train', 'train', 'test', 'test'], strict=True)
    assert set(rows(tree(tmp_path, names))) == set(wanted)


def test_a_split_within_the_name_of_a_sign_is_none(tmp_path):
    names = ['blood test/1/0.png', 'train station/1/0.png']
    assert [row[1] for row in rows(tree(tmp_path, names))] == ['blood test', 'train station']


@pytest.mark.parametrize(
    ('names', 'glosses'),
    [
        ('signer1/no_1.mp4 signerB/no_1.mp4 signerB/yes_2.mp4 old/', 'no no yes'),
        ('test/A/1.jpg train/A/1.jpg train/B/1.jpg labels/', 'A A B'),
        ('eval/A/1.npy train/A/1.npy', 'A A'),
        ('TEST/ana/1.jpg TRAIN/ana/1.jpg TRAIN/ben/1.jpg', 'TEST TRAIN TRAIN'),
        ('DAY1/a.mp4 DAY2/a.mp4', 'DAY1 DAY2'),
    ],
)
def test_which_level_holds_the_signs(tmp_path, names, glosses):
    assert [row[1] for row in rows(tree(tmp_path, names.split()))] == glosses.split()


@pytest.mark.parametrize('form', ['{}/{}.mp4', '{}/{}/1.mp4', 'train/{}/{}.mp4', '{}/take1/{}.npy'])
@pytest.mark.parametrize(
    'signers', [('signer1', 'signer2'), ('P01', 'P02'), ('signer_ana', 'User 2')]
)
def test_a_folder_for_each_signer(tmp_path, form, signers):
    if form.startswith('train'):
        tree(tmp_path, ['test/signer9/help.mp4'])
    wanted = {(signer, sign) for signer in signers for sign in ('help', 'water')}
    clips = read_manifest(tree(tmp_path, [form.format(*pair) for pair in wanted])).split('train')
    assert {(clip.signer, clip.gloss) for clip in clips} == wanted


@pytest.mark.parametrize(
    ('names', 'glosses'),
    [
        ('help_1,help_2,ice cream_1,ice cream_2', 'help,help,ice cream,ice cream'),
        ('help (2),help,yes,yes (2)', 'help,help,yes,yes'),
        ('no1,no2,yes1', 'no,no,yes'),
        ('P_1,P_2,good_day_1,mp3_1,5_1,camera_1', 'P,P,good_day,mp3,5,camera'),
        ('BANK1,BANK2,RIGHT1,RIGHT2,WATER', 'BANK1,BANK2,RIGHT1,RIGHT2,WATER'),
        ('1 hour,2 hour,1st,2nd', '1 hour,2 hour,1st,2nd'),
        ('S01_no_take1,S01_yes_take1,S02_no_take1,S02_yes_take2', 'no,yes,no,yes'),
        ('HOUSE1,HOUSE2,NO,WATER,YES', 'HOUSE1,HOUSE2,NO,WATER,YES'),
        ('00335,00336,00400', '00335,00336,00400'),
        ('sign_1,sign_2', 'sign_1,sign_2'),
        ('001_001_001,001_002_001,002_001_001', ',,'),
    ],
)
def test_the_takes_in_a_flat_folder(tmp_path, capsys, names, glosses):
    tree(tmp_path, [f'{name}.mp4' for name in names.split(',')])
    found = {name: gloss for name, gloss, _ in rows(tmp_path)}
    assert [found[f'{name}.mp4'] for name in names.split(',')] == glosses.split(',')
    assert bool(capsys.readouterr().err) == (names != glosses or 'sign' in names)


@pytest.mark.parametrize(
    ('folders', 'is_unclear'), [(('ana', 'ben'), True), (('NO', 'YES'), False)]
)
def test_folders_that_may_be_people_are_pointed_out(tmp_path, capsys, folders, is_unclear):
    rows(tree(tmp_path, [f'{folder}/{name}.mp4' for folder in folders for name in ('eat', 'go')]))
    assert ('signer_NAME' in capsys.readouterr().err) == is_unclear
