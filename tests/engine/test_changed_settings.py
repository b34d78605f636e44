"""On resuming, a changed setting takes effect or is refused by name."""

import shutil

import pytest
import torch

from mmslr.checkpoints import read_checkpoint
from mmslr.checkpoints.private_paths import hide_folder
from mmslr.cli.main import main
from mmslr.safety import InputError
from tests.engine import quick
from tests.tiny import read_json


@pytest.fixture(scope='module')
def first_run(corpus, tmp_path_factory):
    return quick.train(corpus, tmp_path_factory.mktemp('first')).parent


def rates(folder, epoch):
    checkpoint = read_checkpoint(folder / f'epoch_{epoch}.pth')
    (group,) = checkpoint.training_state['optimizer']['param_groups']
    return group['lr'], group['weight_decay'], checkpoint.meta['iter']


def files_of(folder):
    kept = (file for suffix in ('pth', 'json', 'py') for file in folder.glob(f'*.{suffix}'))
    return {file.name: file.read_bytes() for file in kept}


@pytest.mark.parametrize(
    'change',
    [
        {'optim_wrapper__optimizer__lr': 1e-6},
        {'optim_wrapper__optimizer__weight_decay': 0.5},
        {'train_cfg__max_epochs': 5},
        {'train_dataloader__batch_size': 3},
        {'auto_scale_lr__enable': True},
        {'param_scheduler': [{'type': 'MultiStepLR', 'milestones': [1, 2], 'gamma': 0.3}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_schedule_is_that_of_a_run_that_always_had_it(
    change, first_run, corpus, tmp_path, capsys
):
    fresh = quick.train(corpus, tmp_path / 'fresh', **change).parent
    resumed = tmp_path / 'resumed'
    quick.train(corpus, resumed, resume=str(first_run / 'epoch_1.pth'), **change)
    assert rates(resumed, 2) == rates(fresh, 2) != rates(first_run, 2)
    assert rates(resumed, 3) == rates(fresh, 3)
    name = next(iter(change)).replace('__', '.')
    assert f'apply from here on: {name}' in capsys.readouterr().err


def test_a_change_that_leaves_the_rates_alone_keeps_the_optimizers_state(
    first_run, corpus, tmp_path
):
    quick.train(corpus, tmp_path, resume=str(first_run / 'epoch_1.pth'), train_cfg__val_begin=0)
    quick.assert_same_weights(tmp_path / 'epoch_3.pth', first_run / 'epoch_3.pth')


@pytest.mark.parametrize(
    ('name', 'value'),
    [
        ('randomness.seed', 1),
        ('load_from', 'other.pth'),
        ('model.init_cfg', {'type': 'Constant', 'val': 1}),
        ('optim_wrapper.optimizer.type', 'SGD'),
        ('optim_wrapper.optimizer.amsgrad', True),
        ('optim_wrapper.paramwise_cfg', {'bias_decay_mult': 0}),
        ('train_cfg.max_epochs', 2),
        ('val_evaluator.protocol', 'phoenix2014'),
        ('val_dataloader.dataset.views', ['Front']),
        ('default_hooks.checkpoint.save_best', 'wer/side'),
    ],
)
def test_a_change_that_cannot_apply_is_refused_and_moves_nothing(
    name, value, first_run, corpus, tmp_path
):
    folder = shutil.copytree(first_run, tmp_path / 'run')
    with pytest.raises(InputError, match=name):
        quick.train(corpus, folder, resume='latest', **{name: value})
    assert files_of(folder) == files_of(first_run)


def resume_student(corpus, folder, resume, **changes):
    changes = {'custom_hooks': [quick.TEACHER], **changes}
    return quick.train(corpus, folder, resume=str(resume), **changes)


def test_a_student_takes_its_teacher_along_to_another_folder(student_run, corpus, tmp_path, capsys):
    resume_student(corpus, tmp_path, student_run / 'epoch_1.pth', randomness__seed=None)
    quick.assert_same_weights(tmp_path / 'epoch_3.pth', student_run / 'epoch_3.pth')
    resume_student(corpus, tmp_path, 'latest', train_cfg__max_epochs=4)
    assert (tmp_path / 'epoch_4.pth').is_file()
    assert 'First the teacher' not in capsys.readouterr().err
    teachers = [run / 'teacher' / 'best.pth' for run in (tmp_path, student_run)]
    assert teachers[0].read_bytes() == teachers[1].read_bytes()


def test_a_student_that_was_set_aside_finds_the_teacher_that_it_had(student_run, corpus, tmp_path):
    folder = shutil.copytree(student_run, tmp_path / 'run')
    resume_student(corpus, folder, '', optim_wrapper__optimizer__lr=0.1)
    (earlier,) = folder.glob('previous_*/epoch_1.pth')
    resume_student(corpus, folder, earlier)
    quick.assert_same_weights(folder / 'epoch_3.pth', student_run / 'epoch_3.pth')


@pytest.mark.parametrize(
    ('name', 'change'),
    [
        ('teacher_options', {'custom_hooks': [{**quick.TEACHER, 'teacher_options': {'fps': 9}}]}),
        ('init_student', {'custom_hooks': [{**quick.TEACHER, 'init_student': True}]}),
        ('temporal_model.dropout', {'model__temporal_model__dropout': 0.1}),
    ],
)
def test_a_change_to_the_teacher_is_refused(name, change, student_run, corpus, tmp_path):
    with pytest.raises(InputError, match=name):
        resume_student(corpus, tmp_path, student_run / 'epoch_1.pth', **change)


def test_resuming_from_a_file_keeps_the_starting_weights(first_run, corpus, tmp_path, capsys):
    start = str(first_run / 'best.pth')
    cfg = quick.config(corpus, tmp_path / 'a', custom_hooks=[quick.TEACHER], load_from=start)
    (tmp_path / 'tuning.py').write_text(cfg.pretty_text)
    command = ['train', str(tmp_path / 'tuning.py')]
    assert main(command) == 0
    capsys.readouterr()
    elsewhere = ['--work-dir', str(tmp_path / 'b'), '--resume', str(tmp_path / 'a/epoch_2.pth')]
    assert main([*command, *elsewhere]) == 0
    assert 'First the teacher' not in capsys.readouterr().err
    first, second = (read_checkpoint(tmp_path / run / 'epoch_3.pth') for run in 'ab')
    assert second.config['load_from'] == hide_folder(start)
    torch.testing.assert_close(first.state_dict, second.state_dict, rtol=0, atol=0)
    assert read_json(tmp_path / 'a/run.json') == read_json(tmp_path / 'b/run.json')
