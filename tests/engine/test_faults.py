"""Kills, full disks and broken clips lose nothing."""

import random
import shutil
import signal

import pytest
import torch

from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from tests.engine import victim
from tests.tiny import read_json, shrunk_flags

# Two epochs of five steps for the teacher, then two of six for the student.
TEACHER_STEPS, STEPS = 10, 22
# Smaller than any checkpoint, and larger than any log.
SMALL_FILE = 60_000


def command(manifest, folder, *flags, **changes):
    own = ['--data', manifest, '--work-dir', folder, '--seed', 0, '--deterministic', *flags]
    return ['train', 'canonslr_custom', *map(str, own), *shrunk_flags(**changes)]


def assert_equal_runs(folder, unbroken):
    for part in ('.', 'teacher'):
        for name in ('best.pth', 'epoch_2.pth'):
            states = [read_checkpoint(run / part / name).state_dict for run in (folder, unbroken)]
            torch.testing.assert_close(*states, rtol=0, atol=0)
        assert read_json(folder / part / 'run.json') == read_json(unbroken / part / 'run.json')
    assert not list(folder.rglob('.partial*.pth'))


def assert_whole(folder):
    for checkpoint in folder.rglob('[!.]*.pth'):
        assert read_checkpoint(checkpoint).state_dict


@pytest.fixture(scope='module')
def unbroken(tiny_manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp('unbroken')
    status, log = victim.run(command(tiny_manifest, folder), folder / 'log')
    assert status == 0, log
    return folder


@pytest.mark.parametrize('seed', range(3))
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(
    seed, unbroken, tiny_manifest, tmp_path
):
    rng, folder, kills = random.Random(seed), tmp_path / 'run', 0
    folder.mkdir()
    for attempt in range(40):
        faults = [
            (victim.kill_at_step, rng.randrange(5, 14)),
            (victim.kill_at_file_event, rng.randrange(6, 36), folder),
        ]
        arguments = command(tiny_manifest, folder, '--resume')
        status, log = victim.run(arguments, tmp_path / 'log', *faults[(seed + attempt) % 2])
        if status == 0:
            break
        assert status == -signal.SIGKILL, log
        kills += 1
        assert_whole(folder)
        folder = folder.rename(tmp_path / f'moved{attempt}')
    assert kills >= 2
    assert_equal_runs(folder, unbroken)


@pytest.mark.parametrize('step', [7, TEACHER_STEPS + 8])
def test_death_halfway_through_a_save_and_a_full_disk_lose_nothing(
    step, unbroken, tiny_manifest, tmp_path
):
    folder, log = tmp_path / 'run', tmp_path / 'log'
    arguments = command(tiny_manifest, folder, '--resume')
    assert victim.run(arguments, log, victim.kill_at_step, step)[0] == -signal.SIGKILL

    assert (
        victim.run(arguments, log, victim.limit_file_size, SMALL_FILE, True)[0] == -signal.SIGXFSZ
    )
    assert [file.stat().st_size for file in folder.rglob('.partial*.pth')] == [SMALL_FILE]
    status, message = victim.run(arguments, log, victim.limit_file_size, SMALL_FILE, False)
    assert status == 2 and 'Free some space' in message and 'Traceback' not in message
    assert_whole(folder)

    status, message = victim.run(arguments, log)
    assert status == 0 and 'epoch_1.pth after epoch 1' in message
    assert_equal_runs(folder, unbroken)


def test_a_requeued_slurm_job_resumes_without_the_flag(
    tiny_manifest, tmp_path, monkeypatch, capsys
):
    arguments = [part for part in command(tiny_manifest, tmp_path) if part != '--deterministic']
    victim.run(arguments, tmp_path / 'log', victim.kill_at_step, STEPS - 2)
    monkeypatch.setenv('SLURM_RESTART_COUNT', '1')
    assert main(arguments) == 0
    assert f'Resumed {tmp_path / "epoch_1.pth"}' in capsys.readouterr().err
    assert not list(tmp_path.rglob('previous_*'))


@pytest.mark.parametrize(('clip', 'workers'), [('train1_R45', 0), ('dev1_Front', 1)])
def test_a_clip_that_breaks_during_the_run_is_named(clip, workers, tiny_manifest, tmp_path):
    corpus = shutil.copytree(tiny_manifest.parent, tmp_path / 'corpus')
    arguments = command(
        corpus / 'manifest.csv', tmp_path / 'run', val_dataloader__num_workers=workers
    )
    fault = (victim.spoil_at_step, TEACHER_STEPS + 1, corpus / f'{clip}.mp4')
    status, log = victim.run(arguments, tmp_path / 'log', *fault)
    assert status == 2 and 'Traceback' not in log
    assert log.splitlines()[-1].startswith('mmslr: error:') and clip in log.splitlines()[-1]
