"""A picture model sees a signer framed as its corpus framed them."""

from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
import pytest
from mmaction.registry import TRANSFORMS

from benchmarks._known_motion import signing
from mmslr.apis import (
    evaluate_model,
    export_onnx,
    load_config,
    load_recognizer,
    save_ensemble,
    train_model,
)
from mmslr.apis.convert import _PHOENIX
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.engine import calibrating
from mmslr.media import ArrayFrames, open_frames, write_video
from mmslr.pose import framing as finding
from mmslr.pose.framing import LiveFraming
from mmslr.recognition.framing import corpus_framing, reframed
from mmslr.recognition.live import GlossStream
from mmslr.safety import InputError
from mmslr.structures import Clip, read_manifest
from mmslr.structures.framing import Framing, SignerPlace
from tests.inference.colours import PAINTS, film, recognize, write_colour_model
from tests.tiny import shrunk, write_rows

# Where the corpus's 128×128 picture lies in one of 480×270.
INSET = (300, 90, 160, 160)
MIDDLE = SignerPlace(0.5, 0.5, 0.4, 0.8)


def inset(frames, box=INSET, size=(480, 270), wall=PAINTS['.']):
    x, y, width, height = box
    wide = np.full((len(frames), size[1], size[0], 3), wall, np.uint8)
    wide[:, y : y + height, x : x + width] = [cv2.resize(one, (width, height)) for one in frames]
    return wide


def error(window, box):
    """The largest error of the scale or of the middle, as a share of the box."""
    window, box = np.array(window, float), np.array(box, float)
    moved = window[:2] + window[2:] / 2 - box[:2] - box[2:] / 2
    return np.abs([*(window[2:] / box[2:] - 1), *(moved / box[2:])]).max()


@pytest.fixture(scope='module')
def signer():
    return signing(seed=50, signs=2).read(np.arange(0, 24, 3), size=(128, 128))


@pytest.fixture(scope='module')
def corpus(signer, tmp_path_factory):
    folder = tmp_path_factory.mktemp('framing')
    write_video(folder / 'own.mp4', signer, 25)
    write_video(folder / 'wide.mp4', inset(signer), 25)
    rows = [('a', 'own.mp4', 'RED', 'train'), ('b', 'own.mp4', 'BLUE', 'train')]
    rows += [('c', 'own.mp4', 'RED', 'dev'), ('d', 'wide.mp4', 'RED', 'test')]
    return write_rows(folder / 'manifest.csv', 'id video gloss split', rows)


@pytest.fixture(scope='module')
def trained(corpus):
    options = shrunk(work_dir=str(corpus.parent / 'run'), train_cfg__max_epochs=1)
    return train_model(load_config('peers/smkd', options), corpus)


@pytest.fixture(scope='module')
def colour_reader(trained):
    """It reads the colour of all that it sees, and has the corpus's framing."""
    path = write_colour_model(trained.with_name('colours.pth'))
    stored, framing = read_checkpoint(path), read_checkpoint(trained).spec.framing
    write_checkpoint(path, replace(stored, spec=replace(stored.spec, framing=framing)))
    return path


def on_a_green_wall(signer):
    """The signer before a red curtain, small in a green room."""
    is_curtain = signer[..., 1:2] > signer[..., [0, 2]].max(axis=-1, keepdims=True).astype(int) + 20
    red = np.where(is_curtain, np.uint8(PAINTS['R']), signer)
    return inset(red.repeat(2, axis=0), wall=PAINTS['G'])


def test_a_video_that_is_framed_as_the_corpus_is_left_alone(trained, signer):
    assert load_recognizer(trained, 'cpu')(signer).clip.window is None


@pytest.mark.parametrize('kind', ['checkpoint', 'onnx', 'ensemble'])
def test_a_signer_who_stands_small_and_aside_is_framed_again(trained, signer, kind, tmp_path):
    path = {'checkpoint': trained, 'onnx': tmp_path / 'a.onnx', 'ensemble': tmp_path / 'a.pth'}[
        kind
    ]
    if kind == 'onnx':
        export_onnx(trained, path)
    if kind == 'ensemble':
        save_ensemble([trained, trained], path)
    assert error(load_recognizer(path, 'cpu')(inset(signer)).clip.window, INSET) < 0.05


def test_the_signer_is_framed_within_a_box(trained, signer):
    result = load_recognizer(trained, 'cpu')(inset(signer), box=(200, 20, 280, 250))
    assert error(result.clip.window, (100, 70, 160, 160)) < 0.05


def test_a_span_of_bare_frames_is_framed_at_the_corpus_rate(trained, signer):
    frames = np.concatenate([inset(signer, (20, 10, 250, 250)), inset(signer)])
    result = load_recognizer(trained, 'cpu')(frames, start=8 / 25, end=16 / 25)
    assert error(result.clip.window, INSET) < 0.05


def test_a_corpus_of_arrays_has_the_framing_of_its_videos(trained, signer, tmp_path):
    np.save(tmp_path / 'a.npy', signer)
    framing = corpus_framing([Clip('a', video=tmp_path / 'a.npy')])
    assert framing.usual == pytest.approx(read_checkpoint(trained).spec.framing.usual, abs=0.01)


def test_a_rare_view_is_within_the_range(trained, corpus):
    own, wide = corpus.with_name('own.mp4'), corpus.with_name('wide.mp4')
    clips = [Clip('a', video=own)] * 999 + [Clip('b', video=wide, view='R45')]
    with mock.patch.object(calibrating, '_CLIPS_TO_WATCH', 3):
        framing = calibrating.with_framing(read_checkpoint(trained), clips).spec.framing
    assert framing.high.x > 0.75


def test_a_nearer_camera_gets_a_window_past_its_edges(trained, signer):
    near = np.ascontiguousarray(signer[:, 16:112, 16:112])
    assert error(load_recognizer(trained, 'cpu')(near).clip.window, (-16, -16, 128, 128)) < 0.06


def test_the_network_sees_only_the_window_in_a_file_and_live(colour_reader, signer, tmp_path):
    frames, model = on_a_green_wall(signer), load_recognizer(colour_reader, 'cpu')
    plain = load_recognizer(write_colour_model(tmp_path / 'plain.pth'), 'cpu')
    assert (plain(frames).pred_glosses, model(frames).pred_glosses) == (('GREEN',), ('RED',))
    stream = GlossStream(model)
    updates = [stream.push(frame, number / 25) for number, frame in enumerate(frames)]
    settled = [gloss for update in [*updates, stream.finish()] for gloss in update.settled]
    assert [gloss.gloss for gloss in settled] == ['RED']


@pytest.mark.parametrize(('options', 'wer'), [({}, 100), ({'reframe_test': True}, 0)])
def test_a_test_reframes_only_if_its_config_says_so(colour_reader, signer, tmp_path, options, wer):
    write_video(tmp_path / 'a.mp4', on_a_green_wall(signer), 25)
    rows = write_rows(tmp_path / 'a.csv', 'id video gloss split', [('a', 'a.mp4', 'RED', 'test')])
    config = load_config(colour_reader, {'work_dir': str(tmp_path), **options})
    assert evaluate_model(config, colour_reader, rows)['wer'] == wer


@pytest.mark.parametrize('name', ['canonslr_pt14mv', 'peers/corrnet', 'baseline_csl_daily'])
def test_a_papers_config_tests_its_clips_as_they_are(name):
    assert not load_config(name).reframe_test


def test_reframing_can_be_turned_off(colour_reader, signer, tmp_path, capsys):
    write_video(tmp_path / 'a.mp4', on_a_green_wall(signer), 25)
    for flags, gloss in (([], 'RED'), (['--no-reframe'], 'GREEN')):
        _, (record,), _ = recognize(capsys, colour_reader, tmp_path / 'a.mp4', *flags)
        assert [found['gloss'] for found in record['glosses']] == [gloss]


def test_a_member_with_no_framing_reads_the_clip_as_it_is(colour_reader, signer, tmp_path):
    write_video(tmp_path / 'a.mp4', on_a_green_wall(signer), 25)
    rows = write_rows(tmp_path / 'a.csv', 'id video gloss split', [('a', 'a.mp4', 'RED', 'test')])
    members, both = [colour_reader, write_colour_model(tmp_path / 'plain.pth')], tmp_path / 'b.pth'
    for weights, wer in (([1, 0], 0), ([0, 1], 100)):
        save_ensemble(members, both, weights=weights)
        options = {
            'work_dir': str(tmp_path),
            'reframe_test': True,
            'test_dataloader.num_workers': 0,
        }
        assert evaluate_model(load_config(both, options), both, rows)['wer'] == wer


def test_a_video_of_nobody_is_read_as_it_is(colour_reader):
    result = load_recognizer(colour_reader, 'cpu')(film('.RR.'))
    assert result.pred_glosses == ('RED',) and result.clip.window is None


def test_without_the_networks_a_video_is_read_as_it_is(trained, signer, monkeypatch, capsys):
    def unreachable(_):
        raise InputError('No network.')

    monkeypatch.setattr(finding, 'mediapipe_files', unreachable)
    monkeypatch.delattr(finding._thread, 'networks')
    finding.network_files.cache_clear()
    assert load_recognizer(trained, 'cpu')(inset(signer)).clip.window is None
    assert 'read as they are framed. No network.' in capsys.readouterr().err
    finding.network_files.cache_clear()


def test_a_live_window_holds_still_and_then_follows_the_signer(trained, signer):
    live = LiveFraming(read_checkpoint(trained).spec.framing)
    windows = [live.look(picture, time) for time, picture in enumerate(inset(signer))]
    assert error(windows[0], INSET) < 0.06 and len(set(windows)) == 1
    moved = (20, 10, 250, 250)
    windows = [live.look(picture, time) for time, picture in enumerate(inset(signer, moved), 10)]
    assert error(windows[-1], moved) < 0.09


def test_a_window_repeats_the_outermost_pixels():
    frames = np.random.default_rng(0).integers(256, size=(1, 6, 8, 3), dtype=np.uint8)
    (seen,) = ArrayFrames(frames).read([0], size=(9, 7), window=(-2, 1, 9, 7))
    np.testing.assert_array_equal(seen, np.pad(frames[0, 1:, :7], [(0, 2), (2, 0), (0, 0)], 'edge'))
    assert ArrayFrames(frames).read([0], window=(-400, -300, 800, 600)).shape == (1, 6, 8, 3)


def test_a_window_has_the_corpus_shape_whatever_the_videos_pixels():
    framing = Framing(MIDDLE, MIDDLE, MIDDLE, aspect=0.5)
    place = SignerPlace(0.25, 0.5, 0.1, 0.4)
    assert framing.window(place, (400, 400)) == (50, 100, 100, 200)
    assert framing.window(place, (400, 400), pixel_aspect=0.5) == (50, 150, 100, 100)


def test_a_damaged_framing_is_refused(trained, tmp_path):
    stored = read_checkpoint(trained)
    broken = replace(stored.spec.framing, aspect=float('nan'))
    write_checkpoint(tmp_path / 'a.pth', replace(stored, spec=replace(stored.spec, framing=broken)))
    with pytest.raises(InputError, match='damaged'):
        read_checkpoint(tmp_path / 'a.pth')


def test_random_framing_moves_a_whole_clip_within_its_limits():
    picture = np.zeros((100, 100, 3), np.uint8)
    picture[40:60, 40:60] = 255
    step = TRANSFORMS.build({'type': 'RandomFraming', 'scale': 1.5, 'shift': 0.1})
    np.random.seed(0)
    sides, middles = [], []
    for _ in range(100):
        first, second = step({'imgs': [picture, picture]})['imgs']
        assert np.array_equal(first, second)
        sides.append(np.sqrt(first[..., 0].sum() / 255))
        middles.append(np.argwhere(first[..., 0]).mean(axis=0) - 49.5)
    assert 13 < min(sides) < 15 and 27 < max(sides) < 30.4 and 9 < np.abs(middles).max() < 10.6


def test_real_clips_are_framed_again(sample_data):
    """Against its own framing, since a signer may stand 7% from where others do."""
    for path in sorted((sample_data / 'phoenix2014t' / 'clips').iterdir())[::3]:
        framing = corpus_framing([Clip('own', video=path, pixel_aspect=13 / 15)])
        box, video = (60, 110, 168, 240), open_frames(path)
        wide = inset(video.read(np.arange(0, len(video.timeline), 2)), box, (640, 360))
        assert error(reframed(Clip('wide'), framing, wide).window, box) < 0.05


@pytest.mark.parametrize('name', ['signs', 'sentences'])
def test_a_corpus_that_shows_no_shoulders_has_no_framing(sample_data, name):
    clips = read_manifest(sample_data / 'isl_emergency' / f'{name}.csv').clips
    assert corpus_framing(clips[::20]) is None


def test_a_converted_phoenix_model_leaves_its_own_clips_alone_at_any_stored_size(sample_data):
    for path in sorted((sample_data / 'phoenix2014t' / 'clips').iterdir())[::4]:
        video = open_frames(path)
        for size in (None, (256, 256)):
            frames = video.read(np.arange(0, len(video.timeline), 5), size=size)
            assert reframed(Clip('own'), _PHOENIX, frames).window is None
