"""Training and testing replace nobody's work."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from mmslr.cli.main import main
from mmslr.safety import InputError
from tests.engine import quick

HOLDER = """
import filelock, sys
lock = filelock.FileLock(sys.argv[1], blocking=False)
lock.acquire()
print('held', flush=True)
sys.stdin.read()
"""


@contextmanager
def another_process_at(job, folder):
    """Whether it got the lock. It is killed in the end, with no chance to tidy up."""
    command = [sys.executable, '-c', HOLDER, folder / f'.{job}.lock']
    pipes = dict.fromkeys(('stdin', 'stdout', 'stderr'), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as holder:
        try:
            yield holder.stdout.readline() == b'held\n'
        finally:
            holder.kill()


@pytest.fixture
def folder(student_run, tmp_path):
    return shutil.copytree(student_run, tmp_path / 'run')


def score(folder, *flags):
    return main(['test', str(folder / 'best.pth'), '--work-dir', str(folder), *map(str, flags)])


def test_a_second_training_is_refused_and_a_test_is_not(folder, corpus):
    with another_process_at('training', folder):
        with pytest.raises(InputError, match='Another training is running'):
            quick.train(corpus, folder)
        assert not list(folder.glob('previous_*'))
        assert score(folder) == 0
    with another_process_at('test', folder):
        assert score(folder) == 2


def test_a_training_holds_its_folder_until_its_last_save(corpus, tmp_path, monkeypatch):
    got_it = []

    def try_the_lock(*_):
        with another_process_at('training', tmp_path) as held:
            got_it.append(held)

    monkeypatch.setattr('mmslr.engine.AtomicCheckpointHook.after_run', try_the_lock)
    quick.train(corpus, tmp_path, train_cfg__max_epochs=1)
    try_the_lock()
    assert got_it == [False, True]


def test_the_config_that_a_run_is_started_with_stays(folder):
    own = (folder / 'config.py').read_text() + '# my notes\ntrain_cfg["max_epochs"] = 1\n'
    (folder / 'config.py').write_text(own)
    assert main(['train', str(folder / 'config.py'), '--work-dir', str(folder)]) == 0
    assert (folder / 'config.py').read_text() == own


def test_files_that_only_share_a_name_with_a_runs_are_kept(corpus, tmp_path, capsys):
    own = {'config.py': 'import mine', 'run.json': '{"mine": 1}', 'metrics.json': 'mine'}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    quick.train(corpus, tmp_path, train_cfg__max_epochs=1)
    assert score(tmp_path) == 0
    assert {file.stem: file.read_text() for file in tmp_path.glob('*.bak')} == own
    assert capsys.readouterr().err.count('which is kept as') == 3


@pytest.mark.parametrize('name', ['metrics.json', 'predictions.json', 'references.stm', 'all.pkl'])
def test_an_edited_result_stops_the_next_test(name, folder, capsys):
    flags = ['--dump', folder / 'all.pkl']
    assert score(folder, *flags) == score(folder, *flags) == 0
    (folder / name).write_text('corrected')
    assert score(folder, *flags) == 2
    assert f'{name} was edited' in capsys.readouterr().err
    assert (folder / name).read_text() == 'corrected'


def test_a_damaged_record_is_named(folder, corpus):
    (folder / 'run.json').write_text('{"fingerpr')
    with pytest.raises(InputError, match='run.json is damaged'):
        quick.train(corpus, folder, resume='latest', custom_hooks=[quick.TEACHER])
