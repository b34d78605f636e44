"""The real recipe through the real launch scripts, on two processes."""

import json
import re
import subprocess
import sys

import pytest

from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from tests.tiny import ROOT, launch, launch_environment, log_of, read_json, shrunk_flags

CONFIG = 'configs/canonslr_pt14mv.py'


@pytest.fixture(scope='module')
def run(tiny_manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp('distributed')
    options = shrunk_flags(train_dataloader__num_workers=1, log_processor__window_size=1)
    flags = ['--data', tiny_manifest, '--work-dir', folder, '--seed', 0, *options]
    return folder, launch('tools/dist_train.sh', CONFIG, 2, *flags)


def test_one_command_trains_the_teacher_and_then_the_student(run):
    folder, done = run
    assert done.stdout.split() == [str(folder / 'best.pth')]
    teacher, student = (read_checkpoint(f / 'best.pth') for f in (folder / 'teacher', folder))
    assert teacher.config['train_dataloader']['dataset']['views'] == ['Front']
    assert teacher.config['model']['backbone']['base_channels'] == 4
    added = student.state_dict.keys() - teacher.state_dict.keys()
    assert {key.rsplit('.TMENeck', 1)[0] for key in added} == {'necks.stage3', 'necks.stage4'}
    assert 'global batch of 16, and this run has 4' in done.stderr
    assert [done.stderr.count(word) for word in ('Corpus:', 'Best:', 'Next:')] == [2, 2, 1]


def test_batches_with_and_without_side_views_both_train(run):
    losses = [float(loss) for loss in re.findall(r'loss_ssd: ([\d.]+)', log_of(run[0]))]
    assert len(losses) == 6 and min(losses) == 0 < max(losses)


def test_two_processes_count_an_odd_split_as_one_does(run, tiny_manifest, tmp_path):
    best, flags = run[0] / 'best.pth', ['--data', str(tiny_manifest), *shrunk_flags()]
    done = launch('tools/dist_test.sh', CONFIG, best, 2, '--work-dir', tmp_path / 'two', *flags)
    assert main(['test', CONFIG, str(best), '--work-dir', str(tmp_path / 'one'), *flags]) == 0

    single = read_json(tmp_path / 'one' / 'metrics.json')
    assert single['reference_glosses'] == 9  # of five clips
    assert json.loads(done.stdout) == read_json(tmp_path / 'two' / 'metrics.json') == single
    predictions = list((tmp_path / 'one').glob('predictions.*'))
    assert predictions
    for file in predictions:
        assert (tmp_path / 'two' / file.name).read_bytes() == file.read_bytes()


def test_a_dead_rank_ends_the_others_with_a_message(tiny_manifest, tmp_path):
    """Started as Slurm would, so that no launcher is there to clean up."""
    flags = ['--data', tiny_manifest, '--work-dir', tmp_path, '--launcher', 'slurm']
    command = [sys.executable, 'tools/train.py', CONFIG, *map(str, flags)]
    command += shrunk_flags(train_cfg__max_epochs=1000)
    shared = launch_environment(SLURM_NTASKS='2', MASTER_ADDR='127.0.0.1')
    ranks = [
        subprocess.Popen(
            command,
            cwd=ROOT,
            env=shared | {'SLURM_PROCID': n, 'SLURM_LOCALID': n, 'MASTER_PORT': shared['PORT']},
            stderr=subprocess.PIPE,
            text=True,
        )
        for n in '01'
    ]
    try:
        next(line for line in ranks[0].stderr if line.startswith('Epoch 2/'))
        ranks[1].kill()
        log = ranks[0].communicate(timeout=300)[1]
    finally:
        for rank in ranks:
            rank.kill()
    assert ranks[0].returncode == 2 and 'Another process of this run died' in log
    assert read_checkpoint(tmp_path / 'teacher' / 'best.pth').meta['epoch'] >= 1
