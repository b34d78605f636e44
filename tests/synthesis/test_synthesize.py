import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from mmslr.body.kept import KeptMotion
from mmslr.media import open_frames, write_video
from mmslr.media.footage import Footage
from mmslr.structures import View, read_manifest
from tests.synthesis.stand_ins import KnownPose, write_plain_video
from tests.tiny import ROOT, write_rows

SIGNER, NO_HANDS, NOBODY = 150, 45, 0


@pytest.fixture
def corpus(tmp_path):
    def write(*clips):
        rows = []
        for index, (name, split, grey) in enumerate(clips):
            write_plain_video(tmp_path / 'corpus' / f'{index}.mp4', grey)
            rows.append([name, f'{index}.mp4', 'A B', split])
        return write_rows(tmp_path / 'corpus' / 'manifest.csv', 'id video gloss split', rows)

    return write


@pytest.fixture
def made(tmp_path):
    return lambda: {clip.id: clip for clip in read_manifest(tmp_path / 'out/manifest.csv').clips}


@pytest.fixture
def fits(command):
    """How many clips a successful run recovered."""

    def run(*arguments):
        before = KnownPose.calls
        status, log = command('synthesize', *arguments)
        assert status == 0, log
        return KnownPose.calls - before

    return run


def test_views_inherit_the_labels_and_the_timing_of_a_span(tmp_path, command, made):
    video = write_plain_video(tmp_path / 'long.mp4', frames=20, fps=30000 / 1001)
    row = ['007', video.name, 'A B', 'val', 'Ann', 0.1, 0.3, '4 4 50 50', 'north']
    header = 'id video gloss split signer start end box dialect'
    manifest = write_rows(tmp_path / 'm.csv', header, [row])
    assert command('synthesize', manifest, '--depth', '--front-rendered')[0] == 0
    front, *views = made().values()
    assert (front.id, front.video, front.start, front.box) == ('007', video, 0.1, (4, 4, 50, 50))
    assert [clip.id for clip in views] == ['007_R45', '007_U30', '007_FrontRendered']
    for clip in views:
        assert (clip.gloss, clip.split, clip.signer, clip.source) == ('A B', 'dev', 'Ann', '007')
        assert (clip.start, clip.box, clip.extra) == (None, None, {'dialect': 'north', 'fit': 'ok'})
        for timeline in (open_frames(path).timeline for path in (clip.video, clip.depth)):
            assert len(timeline) == len(Footage.of(front)) == 6
            assert timeline.fps == pytest.approx(30000 / 1001)


def test_the_sample_is_saved_with_the_settings_and_can_be_named_again(corpus, fits, made, tmp_path):
    manifest = corpus(*[(name, 'train', SIGNER) for name in 'abc'])
    assert fits(manifest, '--sample', '1/0/0') == 1
    (name,) = (tmp_path / 'out/sample.txt').read_text().split()
    assert set(made()) == {'a', 'b', 'c', f'{name}_R45', f'{name}_U30'}
    settings = json.loads((tmp_path / 'out/synthesis.json').read_text())
    assert (settings['sample'], settings['recipe']['render']['size']) == ('1/0/0', 32)
    assert fits(manifest, '--ids', tmp_path / 'out/sample.txt') == 0 and len(made()) == 5
    assert fits(manifest, '--sample', 'all') == 2 and len(made()) == 9


def test_a_poor_training_clip_is_left_out_and_any_other_is_flagged_if_it_shows_somebody(
    corpus, command, made, quality
):
    manifest = corpus(
        ('empty', 'train', NOBODY), ('dim', 'train', NO_HANDS), ('good', 'train', SIGNER),
        ('dev', 'dev', NO_HANDS), ('test', 'test', NOBODY),
    )  # fmt: skip
    status, log = command('synthesize', manifest, '--views', 'R45')
    assert status == 0 and 'clip "empty" (row 2): left out: no signer is found' in log
    verdicts = [row['fit'] for row in quality().values()]
    assert verdicts == ['left out', 'left out', 'ok', 'flagged', 'left out']
    assert [quality()['dim'][key] for key in ('body', 'right_hand')] == ['1.0', '0.0']
    views = {name: clip.extra['fit'] for name, clip in made().items() if clip.view != 'Front'}
    assert views == {'good_R45': 'ok', 'dev_R45': 'flagged'}
    assert {'empty', 'dim', 'test'} < set(made())
    command(
        'synthesize',
        manifest,
        '--views',
        'R45',
        '--cfg-options',
        'quality.min_hand=0',
        'quality.max_guessed=1',
    )
    assert 'dim_R45' in made()


def test_a_clip_whose_hand_is_mostly_guessed_gives_no_training_view(command, quality, tmp_path):
    rows = []
    for name, split, lost in (('few', 'train', 2), ('most', 'train', 7), ('dev', 'dev', 7)):
        greys = np.array([SIGNER] * (10 - lost) + [NO_HANDS] * lost, np.uint8)
        write_video(tmp_path / f'{name}.mp4', np.tile(greys[:, None, None, None], (64, 64, 3)), 25)
        rows.append((name, f'{name}.mp4', 'A', split))
    manifest = write_rows(tmp_path / 'a.csv', 'id video gloss split', rows)
    _, log = command('synthesize', manifest, '--views', 'R45')
    found = [(row['fit'], row['guessed']) for row in quality().values()]
    assert found == [('ok', '0.2'), ('left out', '0.7'), ('flagged', '0.7')]
    assert 'a signing hand is guessed in 70% of its frames' in log


@pytest.mark.parametrize(('split', 'expected'), [('train', 0), ('test', 2)])
def test_an_unreadable_clip_stops_no_other(corpus, command, fits, made, split, expected):
    manifest = corpus(('broken', split, SIGNER), ('good', 'train', SIGNER))
    (manifest.parent / '0.mp4').write_text('not a video')
    status, log = command('synthesize', manifest)
    assert status == expected and '"broken" (row 2): unreadable' in log
    assert 'good_R45' in made() and 'broken_R45' not in made()
    write_plain_video(manifest.parent / '0.mp4')
    assert fits(manifest) == 1 and 'broken_R45' in made()


def test_only_what_is_missing_or_out_of_date_is_made_again(corpus, command, fits, made, tmp_path):
    manifest = corpus(('a', 'train', SIGNER), ('b', 'train', SIGNER))
    assert fits(manifest) == 2 and fits(manifest, '--preview') == 0
    assert (tmp_path / 'out/a/preview.png').is_file()

    moved = shutil.copytree(manifest.parent, tmp_path / 'moved', copy_function=shutil.copy)
    (moved / 'manifest.csv').write_text(manifest.read_text().replace('A B', 'C'))
    assert fits(moved) == 0 and made()['a_R45'].gloss == 'C'

    kept = (tmp_path / 'out/a/U30.mp4').stat().st_mtime_ns
    os.truncate(tmp_path / 'out/a/R45.mp4', 100)
    assert fits(moved) == 0 and (tmp_path / 'out/a/U30.mp4').stat().st_mtime_ns == kept
    assert len(Footage.of(made()['a_R45'])) == 3

    write_plain_video(moved / '1.mp4', frames=5)
    assert (
        'Making 1 again, as the source or the settings changed: "b"'
        in command('synthesize', moved)[1]
    )
    assert len(Footage.of(made()['b_U30'])) == 5

    write_rows(moved / 'manifest.csv', 'id video gloss end', [['b', '1.mp4', 'C', 0.08]])
    assert fits(moved) == 1 and len(Footage.of(made()['b_U30'])) == 2


def test_other_settings_replace_nothing_unasked(corpus, command, fits, made):
    manifest, larger = corpus(('a', 'train', SIGNER)), ('--cfg-options', 'render.size=48')
    fits(manifest)
    status, log = command('synthesize', manifest, *larger)
    assert status == 2 and 'render.size was 32, and is now 48' in log
    assert Footage.of(made()['a_R45']).size == (32, 32)
    assert fits(manifest, *larger, '--overwrite') == 0
    assert Footage.of(made()['a_R45']).size == (48, 48)


def test_another_manifest_is_never_replaced(corpus, command, tmp_path):
    manifest = corpus(('a', 'train', SIGNER))
    assert 'would replace it' in command('synthesize', manifest, '--out', manifest.parent)[1]
    shutil.copytree(manifest.parent, tmp_path / 'out')
    assert 'already holds a manifest.csv' in command('synthesize', manifest)[1]


def test_no_input_and_no_edited_manifest_is_replaced(corpus, command, fits, tmp_path):
    manifest, result = corpus(('a', 'train', SIGNER)), tmp_path / 'out/manifest.csv'
    fits(manifest)
    inside = write_rows(tmp_path / 'm.csv', 'id video gloss', [['a', 'out/a/R45.mp4', 'A']])
    assert 'R45.mp4 is an input' in command('synthesize', inside)[1]
    result.write_text(result.read_text().replace('A B', 'MENDED'))
    status, log = command('synthesize', manifest)
    assert status == 2 and 'was edited' in log and 'MENDED' in result.read_text()


def test_each_clip_has_random_angles_of_its_own_and_new_ones_need_no_fit(corpus, fits, made):
    manifest = corpus(('a', 'train', SIGNER), ('b', 'train', SIGNER))

    def angles(name):
        return [View.parse(clip.view) for clip in made().values() if clip.source == name][1:]

    assert fits(manifest, '--views', 'Front', '--random-views', '2') == 2
    two = angles('a')
    assert len(two) == 2 and not set(two) & set(angles('b'))
    assert fits(manifest, '--views', 'Front', '--random-views', '4') == 0 and angles('a')[:2] == two
    assert all(abs(view.yaw) <= 90 and abs(view.pitch) <= 30 for view in angles('a'))
    assert fits(manifest, '--random-views', '1', '--cfg-options', 'rotate.seed=1') == 0
    assert angles('a')[:2] == [View(45), View(0, 30)] and angles('a')[2] not in two


def test_a_view_of_the_kept_motion_is_the_view_of_the_fit(corpus, fits, made, tmp_path):
    manifest = corpus(('a', 'train', SIGNER))
    fits(manifest)
    video, motion = made()['a_U30'].video, made()['a_U30'].motion_file
    first = video.read_bytes()
    video.unlink()
    assert fits(manifest) == 0 and video.read_bytes() == first
    os.truncate(motion, 100)
    assert fits(manifest) == 1 and len(KeptMotion.read(motion).state) == 3


def test_views_keep_the_shape_of_their_sources_pixels(fits, made, tmp_path):
    write_plain_video(tmp_path / 'a.mp4')
    rows = [['a', 'a.mp4', 'A', 0.8]]
    fits(write_rows(tmp_path / 'm.csv', 'id video gloss pixel_aspect', rows))
    view = made()['a_R45']
    assert view.pixel_aspect == 0.8 and Footage.of(view).stored_size == (32, 32)
    camera = KeptMotion.read(view.motion_file).state.camera
    assert (camera.width, camera.height) == (64, 80)


def test_videos_add_up_in_one_folder_and_keep_their_typed_labels(fits, made, tmp_path):
    one = write_plain_video(tmp_path / 'one.mp4', NO_HANDS)
    fits(one)
    manifest = tmp_path / 'out/manifest.csv'
    manifest.write_text(manifest.read_text().replace(',,train,', ',HELLO,test,'))
    fits(write_plain_video(tmp_path / 'two.mp4'))
    fits(one, '--views', 'R45,L10')
    assert set(made()) == {'one', 'one_R45', 'one_L10', 'two', 'two_R45', 'two_U30'}
    assert (made()['one_L10'].gloss, made()['one_L10'].split) == ('HELLO', 'test')
    real = Footage.of(made()['two'])
    assert real.size == (32, 32) and abs(np.median(next(real.frames())) - SIGNER) < 4


def test_a_single_video_of_nobody_is_an_error(command, tmp_path):
    status, log = command('synthesize', write_plain_video(tmp_path / 'a.mp4', NOBODY))
    assert status == 2 and 'no signer is found' in log and not list(tmp_path.glob('out/a/*.mp4'))
    assert command('synthesize', write_plain_video(tmp_path / 'a.mp4'))[0] == 0


def test_no_id_writes_outside_the_folder_or_over_its_files(corpus, fits, made, tmp_path):
    names = ['../../escaped', '..', 'manifest.csv', '=a b;$(c)']
    fits(corpus(*[(name, 'train', SIGNER) for name in names]), '--views', 'R45')
    assert {path.name for path in tmp_path.iterdir()} == {'corpus', 'out'}
    assert all(made()[f'{name}_R45'].video.parents[1] == tmp_path / 'out' for name in names)


def test_the_last_shard_to_finish_writes_the_manifest(corpus, fits, made, tmp_path, monkeypatch):
    manifest = corpus(*[(name, 'train', SIGNER) for name in 'abc'])
    assert fits(manifest, '--shard', '1/2') == 1 and not (tmp_path / 'out/manifest.csv').exists()
    monkeypatch.setenv('RANK', '0')
    monkeypatch.setenv('WORLD_SIZE', '2')
    assert fits(manifest) == 2 and len(made()) == 9


def test_a_killed_run_with_workers_resumes(corpus, known_config, fits, made, tmp_path):
    manifest, out = (
        corpus(*[(f'c{index}', 'train', SIGNER) for index in range(8)]),
        tmp_path / 'out',
    )
    flags = ['--out', out, '--config', known_config, '--workers', '2']
    command = [sys.executable, '-m', 'mmslr', 'synthesize', manifest, *flags]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as run:
        while len(list(out.glob('*/views.json'))) < 3:
            assert run.poll() is None
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGKILL)
    finished = len(list(out.glob('*/motion.json')))
    assert fits(manifest) == 8 - finished and not list(out.glob('*/.partial-*'))
    assert [len(Footage.of(clip)) for clip in made().values()] == [3] * 24


@pytest.mark.parametrize(
    ('flags', 'message'),
    [
        (['--views', 'sideways'], 'is not a view'),
        (['--views', 'Front'], 'no view to make'),
        (['--random-views', '5000'], 'not a number of random views'),
        (['--cfg-options', 'render.variation=-1'], 'render.variation is -1'),
        (['--sample', '0/0/0'], 'the sample is empty'),
        (['--shard', '2/2'], 'is not a shard'),
        (['--ids', 'nowhere.txt'], 'no such file'),
        (['--config', 'canonslr_pt14mv'], 'not a synthesis config'),
        (['--cfg-options', 'render.size=99999'], 'render.size is 99999'),
        (['--cfg-options', 'render.colour=1'], 'Its settings are size, background, depth'),
        (['--cfg-options', 'recover.type=os.system'], 'RigFit, SMPLerX, SMPLerXFolder'),
        (['--cfg-options', 'quality.min_body=most'], 'quality in the config'),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(corpus, command, tmp_path, flags, message):
    status, log = command('synthesize', corpus(('a', 'train', SIGNER)), *flags)
    assert status == 2 and message in log and not (tmp_path / 'out').exists()
