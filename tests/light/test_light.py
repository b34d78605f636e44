"""The jobs of the light install, each as a command of its own.

``.ci/check_lite`` names a real light install's Python in ``MMSLR_LIGHT_PYTHON``. Either way, the
modules that it lacks, and those that Windows lacks, cannot be imported.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from mmslr.checkpoints import read_checkpoint
from mmslr.engine.torch_backend import torch_recognizer
from mmslr.media import read_keypoints, write_video
from tests.inference import colours
from tests.serving.conftest import film_two_signs
from tests.serving.tab import open_tab
from tests.serving.test_page_teaching import film, show, teach
from tests.tiny import ROOT
from tests.visualization.browser import CHROMIUM

# Python runs this as it starts, also in a worker.
SITECUSTOMIZE = """
import os, select, sys

heavy = 'decord matplotlib mmaction mmcv torch torchvision'
posix = 'fcntl grp pty pwd resource termios tty'
sys.modules.update(dict.fromkeys(f'{heavy} {posix}'.split()))
del select.poll, os.fork, os.getxattr, os.setxattr, os.sched_getaffinity
"""
PYTHON = os.environ.get('MMSLR_LIGHT_PYTHON', sys.executable)


@pytest.fixture(scope='module')
def options(tmp_path_factory):
    """Those of a process that runs outside the checkout."""
    folder = tmp_path_factory.mktemp('light')
    (folder / 'sitecustomize.py').write_text(SITECUSTOMIZE)
    # As for a user, Python keeps what it compiles.
    variables = {'PYTHONPATH': str(folder), 'PYTHONDONTWRITEBYTECODE': ''}
    return {'cwd': folder, 'env': os.environ | variables, 'text': True}


@pytest.fixture(scope='module')
def mmslr(options):
    def run(*arguments, status=0):
        command = [PYTHON, '-m', 'mmslr', *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=600, **options)
        assert done.returncode == status and 'Traceback' not in done.stderr, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture(scope='module')
def pictures():
    return film_two_signs()


@contextmanager
def serving(options, *flags):
    command = [PYTHON, '-m', 'mmslr', 'serve', '--no-browser', '--port', '0', *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_real_clips_are_enrolled_and_another_signers_recognized(mmslr, sample_data, tmp_path):
    queries = {}
    for gloss in ('APPLE', 'DRINK', 'HELP'):
        queries[gloss], *examples = sorted((sample_data / 'wlasl_videos' / gloss).glob('*.mp4'))
        (tmp_path / 'signs' / gloss).mkdir(parents=True)
        for example in examples[:3]:
            shutil.copy(example, tmp_path / 'signs' / gloss)
    for name in ('signs.pth', 'signs.onnx'):
        mmslr('enroll', tmp_path / 'signs', '--out', tmp_path / name)
        records = json.loads(mmslr('recognize', tmp_path / name, *queries.values(), '--json'))
        assert [record['candidates'][0]['gloss'] for record in records] == list(queries)

    # torch reads what was written without it, and its own network agrees.
    by_torch = torch_recognizer(read_checkpoint(tmp_path / 'signs.pth'))(queries['HELP'])
    found = [candidate['confidence'] for candidate in records[-1]['candidates']]
    np.testing.assert_allclose(found, [one.confidence for one in by_torch.candidates], atol=2e-3)


def test_keypoints_are_found_by_several_workers(mmslr, pictures, tmp_path):
    videos = [tmp_path / f'{name}.mp4' for name in 'abc']
    for video in videos:
        write_video(video, pictures[0][:6], 12)
    mmslr('pose', *videos, '--out', tmp_path / 'out', '--workers', 2)
    points = [read_keypoints(path).points for path in tmp_path.glob('out/*/pose.npy')]
    assert len(points) == 3 and points[0].shape == (6, 133, 3) and points[0][:, 5, 2].min() > 0.5
    np.testing.assert_array_equal(points[1:], points[:2])


def test_the_keypoint_networks_are_fetched_for_a_machine_with_no_network(mmslr):
    assert 'hand_landmark_full.tflite' in mmslr('download', 'synthesis/open')


def test_sentences_are_scored(mmslr, tmp_path):
    (tmp_path / 'said.txt').write_text('A B C D\n')
    (tmp_path / 'heard.txt').write_text('A X C D\n')
    found = mmslr('score', tmp_path / 'said.txt', tmp_path / 'heard.txt', '--no-ids', '--json')
    assert json.loads(found)['wer'] == 25


def test_a_stored_onnx_file_gives_its_glosses_and_an_elan_file(mmslr, tmp_path):
    model, video = ROOT / 'tests/checkpoints/stored/version_2.onnx', tmp_path / 'a.mp4'
    found = mmslr('recognize', model, colours.video(video), '--out', tmp_path / 'a.eaf')
    assert found == 'RED GREEN GREEN\n' and 'GREEN' in (tmp_path / 'a.eaf').read_text('utf-8')


@pytest.mark.parametrize(
    'arguments',
    [
        ['train', 'small/continuous_pose'],
        ['recognize', ROOT / 'tests/checkpoints/stored/version_2.pth', 'a.mp4'],
        ['recognize', ROOT / 'tests/checkpoints/stored/version_2.onnx', 'a.mp4', '--out=b.mp4'],
    ],
)
def test_a_job_that_needs_more_says_what_to_install(mmslr, arguments):
    assert 'pip install ".[all]"' in mmslr(*arguments, status=2)


@pytest.mark.skipif(not CHROMIUM, reason='needs chromium')
def test_the_page_teaches(options, tmp_path):
    with serving(options, '--teach', tmp_path / 'signs.pth') as address, open_tab(tmp_path) as tab:
        tab.allow_camera()
        tab.open(address)
        show(tab, film(tmp_path, [0], signer=1))
        teach(tab, 'HELLO', takes=1)
        tab.wait_for_text('#settled', 'HELLO')
    assert read_checkpoint(tmp_path / 'signs.pth').spec.glosses == ('HELLO',)


@pytest.mark.skipif('MMSLR_LIGHT_PYTHON' not in os.environ, reason='needs a real light install')
def test_the_doctor_finds_a_light_install_healthy(mmslr):
    found = mmslr('doctor')
    assert 'The light install does not train' in found and found.endswith('Everything works.\n')
