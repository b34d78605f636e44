"""Practice, on a stick figure whose signs are drawn here, and on generated and real signing."""

import json

import numpy as np
import pytest

from mmslr.recognition.practice import FEATURES, differences
from mmslr.structures.sign_landmarks import BODY, HANDS
from tools import measure_practice

# In metres from between the shoulders. The signer's right is at negative x.
CHEST, TEMPLE, REST = (-0.1, 0.1, -0.3), (-0.15, -0.15, -0.2), (-0.2, 0.55, -0.1)
FLAT, INDEX = (1, 1, 1, 1), (1, 0, 0, 0)
OUTWARD, INWARD, STILL = (-0.2, 0, 0), (0.2, 0, 0), (0, 0, 0)
CHANGES = {'handshape': {'shape': INDEX}, 'place': {'place': TEMPLE}, 'movement': {'line': INWARD}}
LEFT, RIGHT = slice(7, 28), slice(28, 49)


def hand(straight):
    """21×3 points of an upright right hand, with those fingers straight and the others closed."""
    points = [(0, 0, 0), *((0.015 * joint, -0.02 * joint, 0) for joint in range(1, 5))]
    for finger, is_straight in enumerate(straight):
        heights = (0.09, 0.13, 0.155, 0.175) if is_straight else (0.09, 0.1, 0.075, 0.06)
        depths = (0, 0, 0, 0) if is_straight else (0, -0.03, -0.035, -0.02)
        points += [(0.025 - 0.02 * finger, -y, z) for y, z in zip(heights, depths, strict=True)]
    return np.array(points)


def sign(shape=FLAT, place=CHEST, line=OUTWARD, frames=10, rest=4, weak_shape=None):
    """A right-handed signer rests, raises the hand, moves it along a line, and rests again."""
    stroke = place + np.linspace(-0.5, 0.5, frames)[:, None] * line
    rise, fall = np.linspace(REST, stroke[0], 4), np.linspace(stroke[-1], REST, 4)
    right = np.vstack([*[REST] * rest, rise[:-1], stroke, fall[1:], *[REST] * rest])
    left = (right if weak_shape else np.broadcast_to(REST, right.shape))[:, None]
    landmarks = np.ones((len(right), 49, 4), np.float32)
    landmarks[:, :3, :3] = (0, -0.19, -0.1), (0.18, 0, 0), (-0.18, 0, 0)
    landmarks[:, 3:5] = 0
    landmarks[:, RIGHT, :3] = right[:, None] + hand(shape)
    landmarks[:, LEFT, :3] = (left + hand(weak_shape or FLAT)) * (-1, 1, 1)
    landmarks[:, 5:7] = landmarks[:, [LEFT.start, RIGHT.start]]
    return landmarks


def left_handed(landmarks):
    return landmarks[:, np.r_[0, 2, 1, 4, 3, 6, 5, RIGHT, LEFT]] * (-1, 1, 1, 1)


def in_pixels(landmarks):
    return (landmarks * (500, 500, 500, 1) + (320, 200, 0, 0)) * landmarks[..., 3:]


def flat(landmarks):
    return landmarks * (1, 1, 0, 1)


def from_the_side(landmarks):
    cos, sin = np.cos(0.8), np.sin(0.8)
    return landmarks @ np.array([(cos, 0, sin, 0), (0, 1, 0, 0), (-sin, 0, cos, 0), (0, 0, 0, 1)])


def without(points, landmarks, frames=slice(None)):
    landmarks = landmarks.copy()
    landmarks[frames, points] = 0
    return landmarks


def with_lost_hands(landmarks):
    return without(HANDS, landmarks, slice(None, None, 3))


def named(result):
    return max(result, key=result.get)


VIEWS = [np.copy, left_handed, in_pixels, flat, from_the_side, with_lost_hands]


@pytest.mark.parametrize('view', VIEWS)
def test_the_same_sign_at_another_speed_differs_less_than_is_usual(view):
    result = differences(view(sign(frames=17, rest=11)), [sign()])
    assert tuple(result) == FEATURES
    assert max(result.values()) < 1


@pytest.mark.parametrize('feature', FEATURES)
@pytest.mark.parametrize('view', VIEWS)
def test_the_changed_feature_is_named(view, feature):
    attempt, example = view(sign(**CHANGES[feature], frames=14)), sign()
    for result in (differences(attempt, [example]), differences(example, [attempt])):
        assert [name for name in FEATURES if result[name] > 1] == [feature]


@pytest.mark.parametrize('feature', ['handshape', 'movement'])
def test_hands_alone_have_no_place(feature):
    attempt = without(BODY, in_pixels(sign(**CHANGES[feature])))
    for example in (sign(), without(BODY, sign())):
        result = differences(attempt, [example])
        assert list(result) == ['handshape', 'movement']
        assert named(result) == feature


def test_the_weak_hand_counts():
    example = sign(weak_shape=FLAT)
    assert named(differences(sign(weak_shape=INDEX), [example])) == 'handshape'
    assert named(differences(sign(), [example])) == 'movement'


def test_a_single_frame_is_a_held_pose():
    photo = sign(line=STILL)[12:13]
    assert max(differences(photo, [sign(line=STILL)]).values()) < 1
    assert named(differences(photo, [sign()])) == 'movement'
    assert named(differences(photo, [sign(INDEX, line=STILL)[12:13]])) == 'handshape'


def test_nothing_is_judged_without_a_raised_hand():
    for empty in (without(HANDS, sign()), sign()[:3], np.zeros((5, 49, 4)), sign()[:0]):
        assert differences(empty, [sign()]) == {}
        assert differences(sign(), [empty]) == {}
        assert differences(sign(INDEX), [empty, sign()]) == differences(sign(INDEX), [sign()])
    assert differences(sign(), []) == {}


@pytest.mark.parametrize('count', [3, 5000])
def test_an_attempt_is_compared_with_its_own_variant(count):
    examples = [sign(INDEX, TEMPLE)] * count + [sign()] * count
    for attempt in (examples[0], examples[-1]):
        assert max(differences(attempt, examples).values()) < 0.1


def test_points_that_coincide_give_finite_plain_numbers():
    collapsed = np.zeros((6, 49, 4), np.float32)
    collapsed[..., 3] = 1
    collapsed[:, HANDS, 1] = -1
    for attempt in (collapsed, without(BODY, collapsed), without(0, sign())):
        result = differences(attempt, [sign(), attempt])
        assert {type(value) for value in result.values()} == {float}
        json.dumps(result, allow_nan=False)


def test_generated_minimal_pairs_are_named_far_above_chance(capsys):
    measure_practice.main(['keypoints', '--signs', '20'])
    largest, told = (line.split('\t') for line in capsys.readouterr().out.splitlines()[-2:])
    assert largest[:2] == ['right', '60'] and float(largest[2]) > 60
    assert told[2] == 'named the change' and float(told[3]) > 45


def test_real_signers_of_one_sign_differ_by_about_one(sample_data):
    clips = measure_practice.read_examples(sample_data / 'include/signs.csv', 'train')
    trials = measure_practice.same_sign_trials(np.random.default_rng(0), clips)
    results = [differences(trial.attempt, trial.examples[:1]) for trial in trials]
    for name in FEATURES:
        assert 0.7 < np.median([result[name] for result in results]) < 1.3
