from itertools import pairwise

import numpy as np
import pytest
from scipy.special import softmax

from mmslr.apis import GlossStream, load_recognizer
from mmslr.cli.main import main
from mmslr.decoding.calibration import UNKNOWN, Calibration, fit_calibration
from mmslr.decoding.spotting import Spotter
from mmslr.inference import spotting
from mmslr.structures.timed_gloss import TimedGloss
from tests.enrolling.conftest import FPS, GLOSSES, HANDS

ORDER, PAUSE = [3, 0, 5, 0, 1, 2], 14
HALF_A_TAKE = 0.9  # seconds
TRUTH = [('A', 1.0, 2.0), ('B', 2.0, 3.0), ('A', 6.0, 7.5)]


@pytest.fixture
def long_clip(takes):
    """Enrolled performances, with no hands in between, and the middle of each in seconds."""
    parts = [np.pad(takes[0, sign], ((PAUSE, PAUSE), (0, 0), (0, 0))) for sign in ORDER]
    return np.concatenate(parts), (np.arange(len(ORDER)) + 0.5) * len(parts[0]) / FPS


def by_overlap(spans):
    for start, end in spans:
        for gloss, first, last in TRUTH:
            share = (min(end, last) - max(start, first)) / (max(end, last) - min(start, first))
            if share > 0.5:
                yield TimedGloss(gloss, start, end, share)


@pytest.mark.parametrize('step', [0.04, 1.3, 100])
def test_the_best_window_of_each_sign_wins_however_the_time_passes(step):
    spotter = Spotter(by_overlap)
    found = [sign for now in np.arange(0, 9, step) for sign in spotter.advance(now)]
    found += spotter.finish(9)
    assert [(sign.gloss, round(sign.start, 3), round(sign.end, 3)) for sign in found] == TRUTH


def test_each_sign_is_found_at_its_time(enrolled, long_clip):
    points, middles = long_clip
    found = load_recognizer(enrolled)(points, spot=True, **HANDS).timed_glosses
    for number, middle in zip(ORDER, middles, strict=True):
        near = [sign for sign in found if abs((sign.start + sign.end) / 2 - middle) < HALF_A_TAKE]
        assert max(near, key=lambda sign: sign.confidence).gloss == GLOSSES[number]
    assert len(found) <= len(ORDER) + 2
    assert all(one.end <= later.start for one, later in pairwise(found))


def test_stretches_give_what_the_whole_does(enrolled, long_clip, monkeypatch):
    model, span = load_recognizer(enrolled), {'start': 3.0, 'end': 15.0, **HANDS}
    whole = model(long_clip[0], spot=True, **span).timed_glosses
    monkeypatch.setattr(spotting, 'STRETCH', 2.5)
    assert model(long_clip[0], spot=True, **span).timed_glosses == whole
    assert len(whole) > 1 and all(sign.start >= 3 and sign.end <= 15 for sign in whole)


def test_the_command_writes_every_sign_or_says_that_it_read_one(
    enrolled, long_clip, tmp_path, capsys
):
    np.save(tmp_path / 'long.npy', long_clip[0])
    command = ['recognize', str(enrolled), str(tmp_path / 'long.npy'), '--layout', 'hands42:xyz']
    assert main([*command, '--fps', '15']) == 0
    assert 'were read as one sign' in capsys.readouterr().err
    outs = [f'--out={tmp_path}/a.{suffix}' for suffix in ('eaf', 'srt', 'csv', 'mp4')]
    assert main([*command, '--fps', '15', '--spot', *outs]) == 0
    printed = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert set(printed) == {GLOSSES[number] for number in ORDER}
    for suffix in ('eaf', 'srt', 'csv'):
        assert (tmp_path / f'a.{suffix}').read_text().count('SIGN') == len(printed)


def test_the_temperature_that_made_the_labels_is_found():
    random = np.random.default_rng(0)
    logits = random.normal(0, 6, (3000, 8))
    classes = np.array([random.choice(8, p=row) for row in softmax(logits / 3, axis=1)])
    fitted = fit_calibration(logits, classes, Calibration(1.0, 0.0), leeway=10)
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


def test_a_live_stream_settles_each_sign_before_the_next_one_starts(enrolled, long_clip):
    points, middles = long_clip
    stream = GlossStream(load_recognizer(enrolled), layout=HANDS['layout'])
    updates = [stream.push(frame, number / FPS) for number, frame in enumerate(points)]
    found = [
        (sign, update.time) for update in [*updates, stream.finish()] for sign in update.settled
    ]
    for number, middle in zip(ORDER, middles, strict=True):
        sign, moment = min(found, key=lambda pair: abs((pair[0].start + pair[0].end) / 2 - middle))
        assert sign.gloss == GLOSSES[number] and sign.end < moment < middle + 2 * HALF_A_TAKE
    assert len(found) <= len(ORDER) + 2
