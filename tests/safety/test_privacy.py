"""Nothing leaves the machine or the user's account, and no stored file tells where it was made."""

import os
import shutil
import stat
import subprocess
import sys
import time

import numpy as np
import pytest

from mmslr.apis import enroll_signs, evaluate_model, export_onnx, load_config
from mmslr.body.landmarks import Landmarks
from mmslr.checkpoints.private_paths import without_folders
from mmslr.media import write_video
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from mmslr.safety.cache import CacheEntry, trim_cache
from mmslr.structures import Clip
from tests.tiny import ROOT


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    return tmp_path / 'cache' / 'mmslr'


def test_the_libraries_that_report_their_use_are_told_not_to():
    script = (
        'import mmslr, os, huggingface_hub.constants as hub; '
        "print(os.environ['ORT_DISABLE_TELEMETRY'], hub.HF_HUB_DISABLE_TELEMETRY)"
    )
    plain = {name: value for name, value in os.environ.items() if 'TELEMETRY' not in name}
    assert subprocess.check_output([sys.executable, '-c', script], env=plain).split() == [
        b'1',
        b'True',
    ]


def test_the_cache_is_closed_to_others_also_where_it_was_open(cache):
    (cache / 'keypoints').mkdir(0o755, parents=True)
    entry = CacheEntry('digests', 'key')
    entry.write({'digest': 'a'})
    trim_cache()
    for path in (entry.path, entry.path.parent, cache / 'keypoints'):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_the_entries_that_were_used_longest_ago_go_first(cache, monkeypatch):
    entries = [CacheEntry('keypoints', number) for number in range(5)]
    for days, entry in zip((9, 8, 7, 6, 0.5), entries, strict=True):
        entry.write({'points': np.zeros(10_000, np.uint8)})
        os.utime(entry.path, (time.time() - days * 86_400,) * 2)
    (cache / 'model.tflite').write_bytes(bytes(100_000))
    assert entries[0].read()
    monkeypatch.setattr('mmslr.safety.cache._MOST_BYTES', 35_000)
    trim_cache()
    assert [entry.path.exists() for entry in entries] == [True, False, False, True, True]
    monkeypatch.setattr('mmslr.safety.cache._MOST_BYTES', 0)
    trim_cache()
    assert [entry.path.exists() for entry in entries] == [True, False, False, False, True]
    assert (cache / 'model.tflite').exists()


def test_a_video_that_is_replaced_while_it_is_read_leaves_nothing_wrong(cache, tmp_path):
    clip, stream = Clip('a', video=tmp_path / 'a.mp4'), EstimatedKeypoints()
    for name, level in (('a', 50), ('new', 200)):
        write_video(tmp_path / f'{name}.mp4', np.full((3, 32, 32, 3), level, np.uint8), 25)

    def estimate(footage):
        found = Landmarks.empty(len(footage))
        found.pixels[:], found.confidence[:] = next(footage.frames()).mean(), 1
        if (tmp_path / 'new.mp4').exists():
            (tmp_path / 'new.mp4').replace(clip.video)
        return found

    stream.estimator.estimate = estimate
    with pytest.raises(InputError, match='changed while it was read'):
        stream.open(clip)
    assert stream.open(clip).points[0, 0, 0] == pytest.approx(200, abs=3)


def test_no_checkpoint_holds_a_folder(tiny_run, tiny_manifest, tmp_path):
    export_onnx(tiny_run / 'best.pth', tmp_path / 'a.onnx')
    hands = ROOT / 'tests/enrolling/stored/hands.npy'
    enroll_signs([Clip(str(hands), 'A', pose=hands, layout='hands42:xyz')], tmp_path / 'a.pth')
    files = [*tiny_run.rglob('*.pth'), *tiny_run.rglob('run.json'), *tmp_path.iterdir()]
    assert len(files) > 6
    for path in files:
        assert not any(bytes(folder) in path.read_bytes() for folder in (tiny_run.parent, ROOT))


def test_only_its_maker_can_test_a_checkpoint_with_no_data_named(tiny_run, tmp_path, monkeypatch):
    copy, options = shutil.copy(tiny_run / 'best.pth', tmp_path), {'work_dir': str(tmp_path)}
    assert 'wer' in evaluate_model(load_config(copy, options), copy)
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'another'))
    with pytest.raises(InputError, match='Pass --data'):
        evaluate_model(load_config(copy, options), copy)


def test_a_path_stays_only_where_the_model_needs_it():
    model = {'pretrained': 'https://me:secret@host/w.pth?token=secret', 'table': '/home/ana/t.npy'}
    stored = without_folders({'model': model, 'load_from': '/home/ana/a.pth', 'work_dir': 'runs/a'})
    assert stored['model'].pop('table') == '/home/ana/t.npy' and stored['work_dir'] == 'runs/a'
    assert stored['load_from'].endswith('/a.pth')
    assert 'ana' not in str(stored) and 'secret' not in str(stored)
