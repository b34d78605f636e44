"""A folder of signs, given to each command that takes a manifest."""

import json
import shutil

import numpy as np
import pytest

from mmslr import apis
from mmslr.cli.main import main
from mmslr.media import write_keypoints, write_video
from mmslr.structures import Timeline, read_manifest
from tests.inference.colours import write_colour_model
from tests.synthesis.conftest import CONFIG as KNOWN_POSE
from tests.synthesis.stand_ins import write_plain_video
from tests.tiny import FPS, film, read_json, shrunk_flags

SIGNS = ('CAFÉ', 'THANK YOU')
SPLITS = ('train', 'dev')
TAKES = 32  # Calibrating needs ten held-out clips.


def run(*words):
    return main(list(map(str, words)))


def untouched(folder):
    """Yields the folder, and then sees that no command has written into it."""

    def contents():
        return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob('*'))}

    before = contents()
    yield folder
    assert contents() == before


@pytest.fixture(scope='module')
def keypoints(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp('keypoints'), np.random.default_rng(0)
    for sign in SIGNS:
        shape = rng.random((8, 42, 3))
        for take in range(TAKES):
            points = shape + 0.01 * rng.random(shape.shape)
            path = folder / sign / f'{take}.npy'
            write_keypoints(path, points, 'hands42:xyz', Timeline.regular(8, 15))
    yield from untouched(folder)


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp('videos')
    for name in ('RED/1.mp4', 'RED/take 2.MP4', 'BLUE/1.mp4'):
        write_video(folder / name, film([name.split('/')[0]]), FPS)
    (folder / 'RED/Thumbs.db').touch()
    yield from untouched(folder)


@pytest.fixture(scope='module')
def trained(keypoints, tmp_path_factory):
    options = {'work_dir': str(tmp_path_factory.mktemp('run')), 'train_cfg.max_epochs': 1}
    return apis.train_model(apis.load_config('isolated_pose', options), keypoints)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_test_and_calibrate_use_what_training_held_out(trained, keypoints, capsys):
    assert run('test', trained, '--data', keypoints) == 0
    best = read_json(trained.with_name('run.json'))['history'][-1]
    printed = capsys.readouterr()
    assert json.loads(printed.out)['acc/top1'] == best['acc/top1']
    assert run('calibrate', trained, '--data', keypoints, '--out', 'sure.pth') == 0
    assert all(
        'the 10 clips that training held' in log.err for log in (printed, capsys.readouterr())
    )
    assert 'accepted' in apis.calibrate_model(trained, keypoints, 'again.pth')


def test_enroll_takes_every_clip_and_a_test_says_what_it_scores(keypoints, capsys):
    assert run('enroll', keypoints, '--out', 'signs.pth') == 0
    assert f'2 signs, from {2 * TAKES} examples' in capsys.readouterr().out
    assert run('test', 'signs.pth', '--data', keypoints) == 0
    assert f'all its {2 * TAKES} clips' in capsys.readouterr().err


def test_prepare_writes_the_corpus_that_the_folder_is(videos, capsys):
    assert run('prepare', 'folder', videos) == 0
    assert capsys.readouterr().out.endswith('Wrote data/folder/manifest.csv\n')
    copied = apis.prepare_corpus('manifest', videos, 'copy')
    clips = read_manifest(videos).clips
    assert len(clips) == 3
    assert read_manifest('data/folder').clips == read_manifest(copied).clips == clips


def test_bare_arrays_get_their_layout_from_prepare(tmp_path, capsys):
    for sign in SIGNS:
        (tmp_path / 'bare' / sign).mkdir(parents=True)
        np.save(tmp_path / 'bare' / sign / '1.npy', np.ones((8, 42, 3)))
    assert run('train', 'isolated_pose', '--data', 'bare') == 2
    assert 'mmslr prepare folder --layout' in capsys.readouterr().err
    assert run('prepare', 'folder', 'bare', '--layout', 'hands42:xyz', '--fps', 15) == 0
    assert {(c.layout, c.fps) for c in read_manifest('data/folder').clips} == {('hands42:xyz', 15)}


def test_check_names_a_bad_file_and_refuses_what_train_does(videos, tmp_path, capsys):
    assert run('check', videos, '--workers', 1) == 0
    assert 'training holds out 1 clip.' in capsys.readouterr().out
    shutil.copytree(videos / 'RED', tmp_path / 'one/RED')
    (tmp_path / 'one/RED/1.mp4').write_text('not a video')
    assert run('check', 'one', '--workers', 1) == run('train', 'isolated_pose', '--data=one') == 2
    printed = capsys.readouterr()
    assert printed.out.startswith('RED/1.mp4: error: ') and 'not a readable video' in printed.out
    assert all('"RED" is the only sign' in text for text in printed)


def test_recognize_score_and_export(videos, tmp_path, capsys):
    write_colour_model(tmp_path / 'best.pth')
    assert run('recognize', 'best.pth', videos, '--out', '{name}.srt') == 0
    assert capsys.readouterr().out == 'BLUE/1.mp4\tBLUE\nRED/1.mp4\tRED\nRED/take 2.MP4\tRED\n'
    assert len(list(tmp_path.glob('*.srt'))) == 3

    (tmp_path / 'said.csv').write_text('video,gloss\nBLUE/1.mp4,RED\nRED/take 2.MP4,RED\n')
    assert run('score', videos, 'said.csv') == 0
    assert 'WER 66.67%' in capsys.readouterr().out
    assert run('export', 'best.pth', '--int8', '--data', videos) == 0
    assert (tmp_path / 'best.int8.onnx').is_file()


def test_study(videos, tmp_path):
    flags = ['--split', 'dev', '--seeds', 0, *shrunk_flags(train_cfg__max_epochs=1)]
    assert run('study', 'peers/smkd', '--data', videos, '--work-dir', 'study', *flags) == 0
    (row,) = read_json(tmp_path / 'study/results.json')['rows']
    assert row['metrics'][0]['reference_glosses'] == 1


@pytest.mark.parametrize(('command', 'rows'), [('pose', 1), ('synthesize', 2)])
def test_pose_and_synthesize_keep_the_labels(command, rows, tmp_path):
    (tmp_path / 'known.py').write_text(KNOWN_POSE.replace(", 'U30'", ''))
    write_plain_video(tmp_path / 'signs/CAFÉ/a.mp4')
    for folder in untouched(tmp_path / 'signs'):
        assert run(command, folder, '--config', 'known.py', '--out', 'out') == 0
    labels = [(clip.source, clip.gloss) for clip in read_manifest('out').clips]
    assert labels == [('CAFÉ/a.mp4', 'CAFÉ')] * rows


def test_browse_and_profile(videos):
    shown = [apis.browse_inputs('peers/smkd', 'a.png', videos, frames=1, split=s) for s in SPLITS]
    assert list(map(len, shown)) == [2, 1] and len({*shown[0], *shown[1]}) == 3
    assert run('profile', 'peers/smkd', '--data', videos, '--frames', 8, *shrunk_flags()) == 0
