"""Taught signs are the user's own data: they are copied, restored, linked and shared."""

import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mmslr.apis import enroll_signs, enrolling, load_recognizer
from mmslr.checkpoints import read_checkpoint, shipped_encoder, write_checkpoint
from mmslr.cli.main import main
from mmslr.recognition.gallery import read_examples
from mmslr.safety import InputError
from tests.enrolling.conftest import HANDS
from tests.enrolling.test_enroll import STORED

KEY = 'backbone.out.weight'


@pytest.fixture
def teach(takes, tmp_path):
    """Enroll one take of some signs, from a folder whose files are all named 1.npy."""

    def run(signs, take=0, out='signs.pth', **options):
        folder = tmp_path / f'{signs}{take}'
        for gloss in signs:
            (folder / gloss).mkdir(parents=True, exist_ok=True)
            np.save(folder / gloss / '1.npy', takes[take, 'ABCDEF'.index(gloss)])
        return enroll_signs(folder, tmp_path / out, **HANDS, **options)

    return run


@pytest.fixture
def tuned(tmp_path):
    encoder = read_checkpoint(shipped_encoder())
    encoder.state_dict[KEY][0] *= 2
    write_checkpoint(tmp_path / 'tuned.pth', encoder)
    return tmp_path / 'tuned.pth'


def glosses(path):
    return ''.join(example.gloss for example in read_examples(read_checkpoint(path)))


def has_encoder(path, encoder):
    return read_checkpoint(path).state_dict[KEY].equal(read_checkpoint(encoder).state_dict[KEY])


def test_writers_at_once_keep_all_their_signs_and_leave_no_lock(teach, tmp_path):
    teach('A')
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda gloss: teach(gloss, add=True), 'BCDEF'))
    assert glosses(tmp_path / 'signs.pth') == 'ABCDEF'
    assert [path.name for path in tmp_path.iterdir() if path.is_file()] == ['signs.pth']


def test_what_another_writer_did_meanwhile_counts(teach, tuned, tmp_path, monkeypatch):
    def meanwhile(change):
        def read_new(*arguments):
            monkeypatch.undo()
            change()
            return enrolling._read_new(*arguments)

        monkeypatch.setattr(enrolling, '_read_new', read_new)

    meanwhile(lambda: teach('AB'))
    with pytest.raises(InputError, match='2 other examples'):
        teach('C')
    meanwhile(lambda: teach('D', add=True, remove=['A']))
    teach('C', add=True)
    assert glosses(tmp_path / 'signs.pth') == 'BCD'
    meanwhile(lambda: teach('E', add=True, encoder=tuned))
    with pytest.raises(InputError, match='another encoder meanwhile'):
        teach('F', add=True)
    assert glosses(tmp_path / 'signs.pth') == 'BCDE'


def test_examples_are_told_apart_by_their_content(teach, tmp_path):
    teach('AB')
    teach('ABC')
    with pytest.raises(InputError, match='3 other examples, such as an earlier A/1.npy'):
        teach('ABC', take=1)
    teach('ABC', take=1, add=True)
    assert glosses(tmp_path / 'signs.pth') == 'AABBCC'
    teach('D', overwrite=True)
    assert glosses(tmp_path / 'signs.pth.bak') == 'AABBCC'


def test_a_restored_backup_takes_more_signs(teach, tmp_path):
    teach('AB')
    shutil.copyfile(tmp_path / 'signs.pth', tmp_path / 'backup.pth')
    teach('C', add=True, remove=['A'])
    shutil.copyfile(tmp_path / 'backup.pth', tmp_path / 'signs.pth')
    assert teach('D', add=True).glosses == ('A', 'B', 'D')


def test_a_link_stays_a_link_and_a_private_file_private(teach, tmp_path):
    teach('A', out='real.pth')
    (tmp_path / 'real.pth').chmod(0o600)
    (tmp_path / 'signs.pth').symlink_to('real.pth')
    teach('B', add=True)
    assert (tmp_path / 'signs.pth').is_symlink() and glosses(tmp_path / 'real.pth') == 'AB'
    teach('C', overwrite=True)
    for name in ('real.pth', 'real.pth.bak'):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


def test_a_file_keeps_its_encoder(teach, tuned, tmp_path):
    out = tmp_path / 'signs.pth'
    teach('A', encoder=tuned)
    teach('AB')
    assert has_encoder(out, tuned)
    assert main(['enroll', '--out', str(out), '--remove', 'A', 'B']) == 0
    with pytest.raises(InputError, match='knows no signs'):
        load_recognizer(out)
    assert teach('C', add=True).glosses == ('C',) and has_encoder(out, tuned)


def test_a_released_file_outlives_its_last_sign(teach, tmp_path):
    out = shutil.copy(STORED / 'enrolled_1.pth', tmp_path / 'signs.pth')
    enroll_signs(None, out, remove=['ONE', 'TWO'])
    teach('AB', add=True)
    assert read_checkpoint(out).config['model']['backbone']['type'] == 'SignEncoder'
    assert load_recognizer(out).spec.glosses == ('A', 'B')


def test_another_command_keeps_a_copy_of_the_signs_that_it_replaces(
    teach, corpus, enrolled, tmp_path
):
    teach('AB')
    out = tmp_path / 'signs.pth'
    assert main(['calibrate', str(enrolled), '--data', str(corpus), '--out', str(out)]) == 0
    assert glosses(tmp_path / 'signs.pth.bak') == 'AB'


def test_the_rows_that_are_not_enrolled_are_counted(corpus, tmp_path, capsys):
    enroll_signs(corpus, tmp_path / 'a.pth')
    assert '24 training clips are enrolled. The 12 of dev' in capsys.readouterr().err
