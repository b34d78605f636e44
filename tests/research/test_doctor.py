import sys
from functools import partial

import pytest
import torch

from mmslr.apis import doctor as libraries
from mmslr.apis import doctor_training as training
from mmslr.cli.main import main
from tests.tiny import launch


def test_it_trains_under_each_precision_alone_and_in_two_processes(tmp_path, monkeypatch, capsys):
    if torch.cuda.device_count() == 1:
        pytest.skip('two processes would want two GPUs')
    if not torch.cuda.is_available():
        # Spawned processes would spend most of this test importing torch.
        forked = partial(torch.multiprocessing.start_processes, start_method='fork')
        monkeypatch.setattr(torch.multiprocessing, 'spawn', forked)
    monkeypatch.chdir(tmp_path)
    status = main(['doctor', '--processes', '2'])
    out, err = capsys.readouterr()
    assert (status, err) == (0, ''), out
    trained = {line[8:31].strip() for line in out.splitlines() if 'one step' in line}
    subjects = ('CanonSLR', 'Video Swin', '2 processes')
    assert trained >= {f'{s}, {p}' for s in subjects for p in ('float32', 'bfloat16')}
    assert not list(tmp_path.iterdir())


def test_it_explains_itself_where_torch_and_opencv_do_not_load(tmp_path):
    (tmp_path / 'torch.py').write_text('raise OSError("libcudnn.so.9: no such file")')
    (tmp_path / 'cv2.py').write_text('raise ImportError("libGL.so.1: no such file")')
    program = f'import sys; sys.path.insert(0, {str(tmp_path)!r}); from mmslr.cli.main import main'
    done = launch(sys.executable, '-c', f'{program}; assert main(["doctor"]) == 1')
    lines = {line[8:31].strip(): line for line in done.stdout.splitlines()}
    assert lines['torch'].startswith('failed') and 'libcudnn.so.9' in lines['torch']
    assert 'libGL.so.1' in lines['cv2'] and 'apt-get install libgl1' in lines['cv2']
    assert lines['av'].startswith('ok') and lines['Training'].startswith('skipped')
    assert 'Traceback' not in done.stderr


def test_an_old_library_is_named_with_its_remedy(monkeypatch):
    version = libraries.metadata.version
    old = {'mmengine': '0.10.7'}
    monkeypatch.setattr(libraries.metadata, 'version', lambda name: old.get(name) or version(name))
    (failure,) = (found for found in libraries.check_versions() if found.status == 'failed')
    assert failure.detail == 'mmengine is 0.10.7. pip install "mmengine>=0.11.0rc3"'


@pytest.mark.parametrize('fault', ['raises', 'is wrong'])
def test_a_precision_that_is_broken_fails_alone(fault, tmp_path, monkeypatch):
    attend = torch.nn.functional.scaled_dot_product_attention

    def broken(query, *arguments, **options):
        if query.dtype == torch.float32:
            return attend(query, *arguments, **options)
        if fault == 'raises':
            raise RuntimeError('no kernel image is available')
        return attend(query, *arguments, **options) * 1000

    monkeypatch.setattr(torch.nn.functional, 'scaled_dot_product_attention', broken)
    exact, mixed = training._train_alone('Video Swin', ['float32', 'bfloat16'], tmp_path)
    assert (exact.status, mixed.status) == ('ok', 'failed')
    assert ('no kernel image' if fault == 'raises' else 'in float32') in mixed.detail


def test_processes_that_hang_are_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(training, '_PATIENCE_SECONDS', 0)
    (finding,) = training._train_together(2, ['float32'], tmp_path)
    assert finding.status == 'failed' and 'NCCL_DEBUG' in finding.detail
    assert not [p for p in torch.multiprocessing.active_children() if 'Spawn' in p.name]


def test_an_overwritten_opencv_is_noticed(monkeypatch):
    assert not list(libraries.check_opencv())
    monkeypatch.delattr('cv2.ximgproc')
    [finding] = libraries.check_opencv()
    assert 'force-reinstall opencv-contrib-python==' in str(finding)
