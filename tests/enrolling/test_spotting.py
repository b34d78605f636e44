from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax

from mmslr.apis import GlossStream, export_onnx, load_recognizer
from mmslr.cli.main import main
from mmslr.decoding.calibration import UNKNOWN, Calibration, fit_calibration
from mmslr.media import keypoint_files, write_keypoints
from mmslr.recognition import spotting
from mmslr.safety import InputError
from mmslr.structures import Clip, Timeline
from tests.enrolling.conftest import FPS, FRAMES, GLOSSES, HANDS
from tests.enrolling.test_enroll import STORED

ORDER, PAUSE = [3, 0, 5, 0, 1, 2], 12
TURN = (FRAMES + 2 * PAUSE) / FPS  # seconds


@pytest.fixture
def long_clip(takes):
    """Performances that were not enrolled, with no hands in between."""
    parts = [np.pad(takes[4, sign], ((PAUSE, PAUSE), (0, 0), (0, 0))) for sign in ORDER]
    return np.concatenate(parts)


@pytest.fixture(scope='module')
def model(enrolled):
    return load_recognizer(enrolled)


def spot(model, points, **options):
    return model(points, spot=True, **HANDS, **options).timed_glosses


def watch(model, points):
    """Each gloss of a live stream, and when it was settled."""
    stream = GlossStream(model, layout=HANDS['layout'])
    updates = [stream.push(frame, number / FPS) for number, frame in enumerate(points)]
    return [(sign, one.time) for one in [*updates, stream.finish()] for sign in one.settled]


def assert_same(found, expected, shift=0.0):
    assert [sign.gloss for sign in found] == [sign.gloss for sign in expected] != []
    moved = np.array([sign[1:] for sign in expected]) + (shift, shift, 0)
    np.testing.assert_allclose([sign[1:] for sign in found], moved, atol=2e-3)


def test_each_sign_is_found_within_its_own_frames(model, long_clip):
    found = spot(model, long_clip)
    assert len(found) >= len(ORDER) - 1
    for sign in found:
        turn = int(sign.start // TURN)
        assert sign.gloss == GLOSSES[ORDER[turn]]
        assert (sign.start - turn * TURN) * FPS >= PAUSE - 1
        assert (sign.end - turn * TURN) * FPS <= PAUSE + FRAMES + 1
    assert all(one.end <= later.start for one, later in pairwise(found))


@pytest.mark.parametrize('frames', [1, 2, 7])
def test_a_shift_only_moves_the_times(frames, model, long_clip):
    shifted = np.pad(long_clip, ((frames, 0), (0, 0), (0, 0)))
    assert_same(spot(model, shifted), spot(model, long_clip), frames / FPS)


def test_a_live_stream_gives_what_the_file_does_within_a_second(model, long_clip):
    settled = watch(model, long_clip)
    assert_same([sign for sign, _ in settled], spot(model, long_clip))
    assert all(sign.end < moment < sign.end + 1 for sign, moment in settled)


def test_the_exported_file_spots_the_same(enrolled, model, long_clip, tmp_path):
    export_onnx(enrolled, tmp_path / 'signs.onnx')
    exported = load_recognizer(tmp_path / 'signs.onnx')
    assert_same(spot(exported, long_clip), spot(model, long_clip))
    assert_same([sign for sign, _ in watch(exported, long_clip)], spot(model, long_clip))


def test_more_sensitivity_only_adds_signs(model, long_clip):
    none, some, all_ = (
        {sign[:3] for sign in spot(model, long_clip, sensitivity=share)} for share in (0, 0.5, 1)
    )
    assert set() == none < some <= all_


@pytest.mark.parametrize('name', ['enrolled_1.pth', 'isolated_3.onnx'])
def test_a_model_that_reads_whole_clips_spots_them(name):
    hands, model = np.load(STORED / 'hands.npy'), load_recognizer(STORED / name)
    best = model(hands, **HANDS).candidates[0].gloss
    points = np.pad(hands, ((40, 40), (0, 0), (0, 0)))
    found = spot(model, points, sensitivity=0.9)
    assert best in [sign.gloss for sign in found]
    assert all(sign.end > 40 / FPS and sign.start < (40 + len(hands)) / FPS for sign in found)


def test_stretches_give_what_the_whole_does(model, long_clip, monkeypatch):
    whole = spot(model, long_clip, start=3.0, end=19.0)
    monkeypatch.setattr(spotting, 'STRETCH', 2.5)
    assert_same(spot(model, long_clip, start=3.0, end=19.0), whole)
    assert len(whole) > 1 and all(sign.start >= 3 and sign.end <= 19 for sign in whole)


def test_a_long_recording_gives_every_sign_unless_it_is_said_to_be_one(
    enrolled, long_clip, tmp_path, capsys
):
    np.save(tmp_path / 'long.npy', long_clip)
    command = ['recognize', str(enrolled), str(tmp_path / 'long.npy'), '--layout', 'hands42:xyz']
    assert main([*command, '--fps', '12', '--no-spot', '--json']) == 0
    assert 'candidates' in capsys.readouterr().out
    outs = [f'--out={tmp_path}/a.{suffix}' for suffix in ('eaf', 'srt', 'csv', 'mp4')]
    assert main([*command, '--fps', '12', *outs]) == 0
    printed = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert printed == [sign.gloss for sign in spot(load_recognizer(enrolled), long_clip)]
    assert (tmp_path / 'a.eaf').read_text().count('<ANNOTATION_VALUE>SIGN') == len(printed)
    for suffix in ('srt', 'csv'):
        assert (tmp_path / f'a.{suffix}').read_text().count('SIGN') == len(printed)


def test_the_temperature_that_made_the_labels_is_found():
    random = np.random.default_rng(0)
    logits = random.normal(0, 6, (3000, 8))
    classes = np.array([random.choice(8, p=row) for row in softmax(logits / 3, axis=1)])
    fitted = fit_calibration(logits, classes, Calibration(1.0, 0.0), prior_std=10)
    scores, _ = fitted.probabilities(logits)
    right = scores.argmax(axis=1) == classes
    assert (
        abs(scores.max(axis=1).mean() - right.mean())
        < 0.12
        < softmax(logits, 1).max(1).mean() - right.mean()
    )


def test_rows_of_rest_raise_the_bar():
    random = np.random.default_rng(0)
    known, rest = (
        random.normal(size=(40, 4)) + 8 * np.eye(4)[np.arange(40) % 4],
        np.full((40, 4), 4),
    )
    classes, guess = np.arange(40) % 4, Calibration(1.0, 4.0)
    plain = fit_calibration(known, classes, guess, 3)
    taught = fit_calibration(np.r_[known, rest], np.r_[classes, [UNKNOWN] * 40], guess, 3)
    assert (plain.probabilities(rest)[1] < 0.5).all() and (
        taught.probabilities(rest)[1] > 0.5
    ).all()


def test_one_slow_sign_in_bare_frames_is_not_taken_for_a_long_recording(model, takes, capsys):
    at_60 = takes[4, 0].repeat(5, axis=0)
    assert model(at_60, layout=HANDS['layout']).candidates[0].gloss == GLOSSES[0]
    assert 'read at 12 frames/s' in capsys.readouterr().err


def test_a_labelled_row_is_one_sign_however_long(model, long_clip, tmp_path):
    np.save(tmp_path / 'a.npy', long_clip)
    assert model(Clip('a', GLOSSES[0], pose=tmp_path / 'a.npy', row=2, **HANDS)).candidates
    assert model(Clip('a.npy', 'a', pose=tmp_path / 'a.npy', **HANDS)).candidates is None


@pytest.mark.parametrize('gap', [0.1, 5, 200])
def test_a_gap_at_the_end_of_a_stretch_does_not_end_the_recording(gap, model, long_clip, tmp_path):
    half = len(long_clip) // 2
    times = np.arange(len(long_clip)) / FPS + spotting.STRETCH - half / FPS - 0.05
    times[0], times[half:] = 0, times[half:] + gap
    write_keypoints(tmp_path / 'a.npy', long_clip, HANDS['layout'], Timeline(times, FPS))
    found = model(tmp_path / 'a.npy').timed_glosses
    assert [sign.gloss for sign in found] == [GLOSSES[sign] for sign in ORDER]
    assert times[-1] - TURN < found[-1].start < times[-1]


@pytest.mark.parametrize('seconds', [3e3, 1e5, 3e7])
def test_a_few_frames_that_claim_to_last_long_are_refused(seconds, model, takes, tmp_path):
    timeline = Timeline(np.array([0, 1, seconds]), FPS)
    write_keypoints(tmp_path / 'a.npy', takes[4, 0, :3], HANDS['layout'], timeline)
    with pytest.raises(InputError, match='past the limit'):
        model(tmp_path / 'a.npy')


def test_a_folder_of_keypoints_is_read_once(model, long_clip, tmp_path, monkeypatch):
    for number, frame in enumerate(long_clip):
        np.save(tmp_path / f'{number}.npy', frame)
    opened, open_array = [], keypoint_files.open_array
    monkeypatch.setattr(keypoint_files, 'open_array', lambda p: opened.append(p) or open_array(p))
    monkeypatch.setattr(spotting, 'STRETCH', 2.5)
    assert_same(spot(model, tmp_path), spot(model, long_clip))
    assert len(opened) == len(long_clip)


def test_a_long_recording_of_nobody_is_refused_as_a_short_one_is(model):
    with pytest.raises(InputError, match='nobody was found'):
        model(np.zeros((240, 42, 3)), **HANDS)
