"""The first pass and what it learns, on synthetic keypoints."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pympi.Elan import Eaf

from mmslr.annotation import segments
from mmslr.annotation.corrections import Corrections, learn_from
from mmslr.annotation.suggestions import suggest_glosses
from mmslr.annotation.tracks import Track, recording_at
from mmslr.apis import enroll_signs, segment_recording
from mmslr.apis.enrolling import load_encoder, open_signs, read_signs, write_signs
from mmslr.cli.main import main
from mmslr.evaluation.boundaries import matched_boundaries
from mmslr.safety import InputError
from mmslr.structures.sign_landmarks import HANDS, RATE
from tests.annotation.talks import FRAMES, PAUSE, annotated, save, talk
from tests.tiny import read_json

STORED = Path(__file__).parent / 'stored'


@pytest.fixture(scope='module')
def encoder():
    return load_encoder()


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp('talks')


@pytest.fixture(scope='module')
def taught(folder):
    landmarks, signs = talk(seed=1, sentences=40)
    return annotated(save(folder / 'taught.npy', landmarks), signs)


@pytest.fixture(scope='module')
def signs_file(folder, taught, encoder):
    write_signs(folder / 'signs.pth', encoder, *learn_from([taught], encoder))
    return folder / 'signs.pth'


@pytest.fixture(scope='module')
def new_talk(folder):
    """Longer than a stretch, and by other signers."""
    landmarks, signs = talk(seed=2, sentences=14)
    return save(folder / 'new.npy', landmarks), signs


def learned(folder, encoder, *recordings):
    write_signs(folder / 'signs.pth', encoder, *learn_from(recordings, encoder))
    return open_signs(read_signs(folder / 'signs.pth'))


def f1(signs, proposals):
    true, found = ({time for s in side for time in (s.start, s.end)} for side in (signs, proposals))
    return 2 * matched_boundaries(sorted(true), sorted(found)) / (len(true) + len(found))


def test_signs_lie_in_the_signing_and_pauses_do_not(new_talk):
    path, signs = new_talk
    [signer] = segment_recording(path)

    def is_marked(time):
        return any(start <= time < end for start, end in signer.signing)

    assert np.mean([is_marked((sign.start + sign.end) / 2) for sign in signs]) > 0.9
    pauses = (np.arange(14) * (FRAMES + PAUSE) + FRAMES + PAUSE / 2) / RATE
    assert not any(map(is_marked, pauses))
    assert all(is_marked(one.start) and is_marked(one.end - 0.01) for one in signer.signs)
    assert not any(one.gloss or one.suggestions for one in signer.signs)


def test_the_size_of_a_stretch_changes_nothing(new_talk, signs_file, monkeypatch):
    whole = segment_recording(new_talk[0], signs=signs_file)
    monkeypatch.setattr(segments, 'STRETCH', 50)
    assert segment_recording(new_talk[0], signs=signs_file) == whole


def test_a_part_keeps_the_recordings_clock(new_talk):
    [whole], [part] = (
        segment_recording(new_talk[0], **o) for o in ({}, {'start': 59.5, 'end': 72})
    )
    assert part.signs == [one for one in whole.signs if one.start >= 59.5 and one.end <= 72] != []


def test_a_hand_that_is_kept_up_is_at_rest_and_a_short_hold_is_not():
    landmarks, signs = talk(seed=2, sentences=1)
    middle = round((signs[0].start + signs[0].end) / 2 * RATE)
    assert segments.is_signing(landmarks)[middle]
    palm = np.linalg.norm(
        landmarks[middle, HANDS][[0, 21], :3] - landmarks[middle, HANDS][[9, 30], :3], axis=1
    ).max()
    for frames, counts in ((18, True), (60, False)):
        held = np.insert(landmarks, [middle] * frames, landmarks[middle], axis=0)
        held[..., :2] += np.random.default_rng(0).normal(0, 0.05 * palm, held[..., :2].shape)
        assert (segments.is_signing(held)[middle : middle + frames] == counts).all()


def test_annotations_teach_boundaries_and_glosses(new_talk, signs_file):
    path, signs = new_talk
    [before], [after] = segment_recording(path), segment_recording(path, signs=signs_file)
    assert f1(signs, after.signs) > f1(signs, before.signs) + 0.1
    pairs = [
        (sign.gloss, one)
        for one in after.signs
        for sign in signs
        if sign.start <= (one.start + one.end) / 2 < sign.end
    ]
    assert np.mean([one.suggestions[:1] == (gloss,) for gloss, one in pairs]) > 0.7
    sure = [one.gloss == gloss for gloss, one in pairs if one.gloss]
    assert len(sure) > 10 and np.mean(sure) > 0.9
    assert {len(set(one.suggestions)) for _, one in pairs} == {5}


def test_each_annotation_is_one_example_also_where_they_touch(taught, encoder):
    first, second = taught.signs[:2]
    signs = [first._replace(end=second.start), second, taught.signs[2]._replace(gloss='')]
    examples, _ = learn_from([taught._replace(signs=signs)], encoder)
    assert [(one.gloss, len(one.keypoints)) for one in examples] == [
        (sign.gloss, round((sign.end - sign.start) * RATE)) for sign in signs[:2]
    ]


def test_annotations_that_show_no_sign_are_named(taught, encoder, capsys):
    pause = taught.signs[0]._replace(start=FRAMES / RATE, end=(FRAMES + PAUSE) / RATE)
    wrong = [pause, pause._replace(start=20, end=40), pause._replace(start=9000, end=9001)]
    assert len(learn_from([taught._replace(signs=[taught.signs[0], *wrong])], encoder)[0]) == 1
    assert '3 annotations not enrolled' in capsys.readouterr().err
    with pytest.raises(InputError, match=r'no raised hand.*at 5\.00 s'):
        learn_from([taught._replace(signs=wrong)], encoder)


def test_an_untaught_sign_gets_suggestions_and_no_gloss(taught, new_talk, encoder, tmp_path):
    path, signs = new_talk
    known = [sign for sign in taught.signs if sign.gloss != 'SIGN0']
    spans = [(sign.start, sign.end) for sign in signs if sign.gloss == 'SIGN0']
    enrolled = learned(tmp_path, encoder, taught._replace(signs=known))
    proposals = suggest_glosses(Track(recording_at(path), encoder), spans, enrolled)
    assert {(one.gloss, len(one.suggestions)) for one in proposals} == {('', 5)}


def test_a_deleted_suggestion_counts_against_its_gloss(taught, new_talk, encoder, tmp_path):
    path, signs = new_talk
    taught = taught._replace(signs=[sign for sign in taught.signs[:60] if sign.gloss != 'SIGN0'])
    first, *others = [sign for sign in signs if sign.gloss == 'SIGN0']

    def chances(enrolled, sign):
        result = enrolled.model(path, start=sign.start, end=sign.end, top_k=8)
        return dict(zip(enrolled.model.spec.glosses, result.pred_score, strict=True))

    before = learned(tmp_path, encoder, taught)
    wrong = max(chances(before, first).items(), key=lambda pair: pair[1])[0]
    after = learned(tmp_path, encoder, taught, annotated(path, [], [first._replace(gloss=wrong)]))
    # Also in other signers' performances of the untaught sign.
    assert all(chances(after, one)[wrong] < chances(before, one)[wrong] for one in [first, *others])
    own = [sign for sign in signs if sign.gloss == wrong]
    assert np.mean([chances(after, sign)[wrong] for sign in own]) > 0.8


def test_a_deleted_gloss_is_not_filled_in_again(taught, new_talk, encoder, tmp_path):
    path, (sign, *_) = new_talk
    track, glosses = Track(recording_at(path), encoder), []
    for rejected in ([], [sign]):
        enrolled = learned(tmp_path, encoder, taught, annotated(path, [], rejected))
        glosses += [suggest_glosses(track, [(sign.start, sign.end)], enrolled)[0].gloss]
    assert glosses == [sign.gloss, '']


def test_a_stored_file_keeps_its_corrections(tmp_path):
    path, expected = (
        shutil.copy(STORED / 'corrected_1.pth', tmp_path),
        read_json(STORED / 'corrected_1.json'),
    )
    hands = Path(__file__).parents[1] / 'enrolling/stored/hands.npy'
    (tmp_path / 'more').mkdir()
    shutil.copy(hands, tmp_path / 'more/THREE.npy')
    enroll_signs(tmp_path / 'more', path, add=True, layout='hands42:xyz', fps=15)
    corrections = Corrections.read(read_signs(Path(path)))
    assert [one.gloss for one in corrections.rejected] == ['ONE']
    scores = corrections.boundaries.scores(np.array(expected['features']))
    np.testing.assert_allclose(scores, expected['scores'], atol=1e-3)

    with pytest.raises(InputError, match='learned from ELAN files through its own encoder'):
        enroll_signs(None, path, add=True, encoder='mmslr://sign_encoder')
    enroll_signs(None, path, remove=['ONE'])
    assert not Corrections.read(read_signs(Path(path))).rejected


def test_nobody_signing_gives_empty_tiers(tmp_path, capsys):
    path = save(tmp_path / 'empty.npy', np.zeros((40, 49, 4), np.float32))
    assert main(['segment', str(path), '--out', str(tmp_path / 'a.eaf')]) == 0
    assert 'nobody was seen to sign' in capsys.readouterr().err
    tiers = Eaf(str(tmp_path / 'a.eaf')).tiers
    assert {name: len(tier[0]) for name, tier in tiers.items()} == {'mmslr': 0, 'mmslr-signing': 0}


@pytest.mark.parametrize(
    ('flags', 'message'),
    [
        ('gone.mp4 --out a.eaf', 'no such video'),
        ('new.npy --out a.csv', 'End the name in .eaf'),
        ('new.npy --out a.eaf --fill', '--fill needs'),
        ('new.npy --out a.eaf --start 500', 'Correct --start'),
        ('new.npy --out a.eaf --start 5 --end 2', 'Correct --start'),
        ('new.npy --out a.eaf --signs gone.pth', 'gone.pth'),
        ('new.npy --out a.eaf --signs old.pth', 'reads only whole clips'),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(new_talk, flags, message, monkeypatch, capsys):
    monkeypatch.chdir(new_talk[0].parent)
    shutil.copy(Path(__file__).parents[1] / 'enrolling/stored/enrolled_1.pth', 'old.pth')
    assert main(['segment', *flags.split()]) == 2
    assert message in capsys.readouterr().err and not list(Path().glob('a.*'))
