"""However a checkpoint is named, resuming keeps the run's best epoch and its teacher."""

import os
import shutil

import pytest
from mmaction.registry import RUNNERS

from mmslr.apis import train_model
from mmslr.checkpoints import read_checkpoint
from mmslr.engine.metrics import WERMetric
from mmslr.safety import InputError
from tests.engine.test_teacher import config


@pytest.fixture
def folder(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / 'run')


def resume(manifest, folder, checkpoint, epochs, teacher=None):
    options = {'resume': True, 'load_from': str(checkpoint), 'train_cfg__max_epochs': epochs}
    return train_model(config(manifest, folder, teacher, **options))


def score_as(monkeypatch, *wers):
    scores = iter(wers)
    monkeypatch.setattr(WERMetric, 'compute_metrics', lambda *_: {'wer': next(scores)})


def test_another_spelling_of_the_last_checkpoint_keeps_the_best(folder, tiny_manifest, monkeypatch):
    before = (folder / 'best.pth').read_bytes()
    monkeypatch.chdir(folder)
    score_as(monkeypatch, 9000.0)
    best = resume(tiny_manifest, folder, 'epoch_2.pth', 3, 'teacher/best.pth')
    assert best.read_bytes() == before and not list(folder.glob('previous_*'))


def test_in_another_folder_the_best_is_chosen_among_the_new_epochs(
    tiny_run, tiny_manifest, tmp_path, monkeypatch
):
    score_as(monkeypatch, 9002.0, 9001.0, 9003.0)
    teacher = tiny_run / 'teacher' / 'best.pth'
    best = resume(tiny_manifest, tmp_path, tiny_run / 'epoch_2.pth', 5, teacher)
    assert read_checkpoint(best).meta['epoch'] == 4


def test_a_requeued_job_goes_on_though_its_named_checkpoint_is_gone(
    folder, tiny_manifest, monkeypatch, capsys
):
    monkeypatch.setenv('SLURM_RESTART_COUNT', '1')
    resume(tiny_manifest, folder, folder / 'epoch_1.pth', 2)
    assert 'epoch_2.pth after epoch 2' in capsys.readouterr().err


def test_a_changed_config_stops_a_resume_of_the_teacher(tiny_run, tiny_manifest, tmp_path):
    shutil.copytree(tiny_run / 'teacher', tmp_path / 'teacher')
    with pytest.raises(InputError, match='teacher .* was trained with another config'):
        train_model(config(tiny_manifest, tmp_path, resume='latest', randomness__seed=1))
    assert not list(tmp_path.rglob('previous_*'))


@pytest.mark.parametrize('role', ['load_from', 'teacher'])
def test_an_input_in_the_work_directory_is_not_moved_away(role, folder, tiny_manifest):
    with pytest.raises(InputError, match='best.pth is an input .* --work-dir'):
        train_model(config(tiny_manifest, folder, **{role: str(folder / 'best.pth')}))
    assert (folder / 'best.pth').is_file()


def test_deterministic_runs_give_cublas_a_fixed_workspace(tiny_manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(os, 'environ', {**os.environ})
    os.environ.pop('CUBLAS_WORKSPACE_CONFIG', None)
    monkeypatch.setattr('mmengine.runner.runner.set_random_seed', lambda **_: 0)
    RUNNERS.build(config(tiny_manifest, tmp_path, randomness__deterministic=True))
    assert os.environ['CUBLAS_WORKSPACE_CONFIG'] == ':4096:8'
