"""mmslr's parts in MMAction2's tools, and a user's parts in mmslr's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import mmaction
import pytest

from mmslr.checkpoints import read_checkpoint
from mmslr.cli.main import main
from tests.tiny import ROOT, launch, log_of, read_json, shrunk_flags

OWN_CONFIG = """
_base_ = 'mmslr::canonslr_custom.py'
custom_imports = dict(imports=['mmslr.plugin', 'own_parts'])
model = dict(
    neck=[dict(type='TMENeck'), dict(type='ChannelMixer', stages=2)],
    temporal_model=dict(_delete_=True, type='CausalGRU'),
    head=dict(losses=[dict(type='LogitPenalty')]),
)
"""


@pytest.fixture(scope='module')
def own_run(tiny_manifest, tmp_path_factory):
    """MMAction2's own train.py, on a config with a user's neck, sequence model and loss."""
    folder = tmp_path_factory.mktemp('own')
    shutil.copy(Path(__file__).with_name('own_parts.py'), folder)
    corpus = shutil.copytree(tiny_manifest.parent, folder / 'corpus')
    shutil.copy(corpus / 'test0_Front.mp4', folder / 'video.mp4')
    # MMEngine reads a base before custom_imports, so without mmslr's tools it needs a path.
    (folder / 'own.py').write_text(OWN_CONFIG.replace('mmslr::', f'{ROOT}/configs/'))
    loaders = ('train', 'val', 'test')
    data = {f'{name}_dataloader__dataset__manifest': corpus / 'manifest.csv' for name in loaders}
    stock = Path(mmaction.__file__).parent / '.mim' / 'tools' / 'train.py'
    command = [sys.executable, stock, 'own.py', '--work-dir', 'run', *shrunk_flags(**data)]
    launch(*command, cwd=folder, PYTHONPATH=f'{folder}:{ROOT}')
    shutil.rmtree(corpus)
    return folder, log_of(folder / 'run')


def test_mmaction2s_train_py_trains_both_stages_with_a_users_parts(own_run):
    folder, log = own_run
    assert 'loss_penalty' in log and 'loss_ssd' in log
    assert read_json(folder / 'run' / 'teacher' / 'run.json')['finished']
    names = read_checkpoint(folder / 'run' / 'best.pth').state_dict.keys()
    assert {'necks.stage2.ChannelMixer.mix.bias', 'temporal_model.gru.bias_ih_l0'} <= names


def test_their_checkpoint_loads_with_import_and_no_training_data(own_run, monkeypatch, capsys):
    monkeypatch.chdir(own_run[0])
    command = ['recognize', 'run/best.pth', 'video.mp4', '--json']
    assert main(command) == 2
    assert '--import MODULE' in capsys.readouterr().err
    assert main([*command, '--import', 'own_parts']) == 0
    assert json.loads(capsys.readouterr().out)[0]['video'] == 'video.mp4'


def test_a_users_config_inherits_from_a_shipped_one(tmp_path):
    from mmslr.apis import load_config

    (tmp_path / 'own.py').write_text("_base_ = 'mmslr::canonslr_pt14mv.py'\nfps = 12.5\n")
    cfg = load_config(tmp_path / 'own.py')
    assert (cfg.fps, cfg.model.neck.type, cfg.work_dir) == (12.5, 'TMENeck', 'work_dirs/own')


@pytest.mark.parametrize(('tool', 'files'), [('train', ['a b.py']), ('test', ['a b.py', '$c.pth'])])
def test_slurm_scripts_pass_mmaction2s_arguments_to_srun(tool, files, tmp_path):
    (tmp_path / 'srun').write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / 'srun').chmod(0o755)
    script = ROOT / 'tools' / f'slurm_{tool}.sh'
    variables = {'GPUS': '16', 'CPUS_PER_TASK': '3', 'SRUN_ARGS': '--requeue --mem=8G'}
    path = f'{tmp_path}:/usr/bin:/bin'
    done = launch(script, 'gpu', 'my job', *files, '--work-dir', 'x', PATH=path, **variables)
    assert done.stdout.splitlines() == [
        *['-p', 'gpu', '--job-name=my job', '--gres=gpu:8', '--ntasks=16', '--ntasks-per-node=8'],
        *['--cpus-per-task=3', '--kill-on-bad-exit=1', '--requeue', '--mem=8G'],
        *[sys.executable, '-u', str(ROOT / 'tools' / f'{tool}.py'), *files, '--work-dir', 'x'],
        *['--launcher', 'slurm'],
    ]
    assert subprocess.run([script], capture_output=True).returncode == 2


def test_the_suggested_commands_import_the_parts_that_the_config_does(
    tiny_manifest, tmp_path, capsys
):
    flags = [*shrunk_flags(train_cfg__max_epochs=1), 'custom_imports.imports=[mmslr.plugin,json]']
    command = ['train', 'baseline_phoenix2014t', '--data', str(tiny_manifest), *flags]
    assert main([*command, '--work-dir', str(tmp_path)]) == 0
    suggested = capsys.readouterr().err.partition('Next:')[2]
    assert suggested.count('--import') == suggested.count('--import json') == 2
