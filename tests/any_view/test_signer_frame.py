import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mmslr.body import load_rig
from mmslr.body.landmarks import HANDS, NOSE, SHOULDERS
from mmslr.datasets.keypoint_transforms import SimulateCamera
from mmslr.recognition.steps.keypoints import ToSignerFrame
from mmslr.safety import InputError
from mmslr.structures import Layout

LEFT, RIGHT = HANDS


def upright(frames=20):
    """The rig at rest, whose trunk is made exactly vertical."""
    body = load_rig().landmarks['wholebody133'].rest.copy()
    body[[5, 6, 11, 12]] = [(0.2, -0.5, 0), (-0.2, -0.5, 0), (0.1, 0, 0), (-0.1, 0, 0)]
    return np.tile(body, (frames, 1, 1))


def sample(places, layout='wholebody133:xyzc'):
    seen = np.ones(places.shape[:2], bool)
    points = np.dstack([places, seen]).astype(np.float32)
    return {'keypoint': points, 'visible': seen, 'layout': Layout.parse(layout)}


def turned(places, *angles):
    return places @ Rotation.from_euler('yxz', angles, degrees=True).as_matrix().T


@pytest.mark.parametrize('angles', [(0, 0, 0), (90, 0, 0), (-170, 30, 0), (40, -35, 90)])
@pytest.mark.parametrize(('layout', 'joints'), [('wholebody133:xyzc', 133), ('coco17:xyzc', 17)])
def test_every_camera_gives_the_same_body(angles, layout, joints):
    body = upright()[:, :joints]
    result = ToSignerFrame()(sample(turned(body, *angles), layout))
    np.testing.assert_allclose(result['keypoint'][..., :3], body, atol=1e-5)


def test_a_lean_and_a_role_shift_within_the_clip_stay():
    body = upright()
    body[:3], body[-3:] = turned(body[:3], 35, 0, 0), turned(body[-3:], 0, 20, 10)
    result = ToSignerFrame()(sample(turned(body, 60, -20, 5)))
    np.testing.assert_allclose(result['keypoint'][..., :3], body, atol=1e-5)


def test_a_missing_point_stays_missing_and_no_hips_leave_the_pitch():
    given = sample(turned(upright(), 50, 0, 0))
    for lost in (LEFT, [11, 12]):
        given['visible'][:, lost], given['keypoint'][:, lost] = False, 0
    points = ToSignerFrame()(given)['keypoint']
    assert not points[:, LEFT].any()
    np.testing.assert_allclose(points[:, NOSE, :3], upright()[:, NOSE], atol=1e-5)


def test_hands_alone_have_no_trunk_to_turn_by():
    hands = turned(upright()[:, 91:], 50, 0, 0)
    result = ToSignerFrame()(sample(hands, 'hands42:xyzc'))
    np.testing.assert_allclose(result['keypoint'][..., :3], hands, atol=1e-6)


def test_a_camera_without_errors_is_undone_by_the_signers_frame():
    filmed = SimulateCamera(prob=1, errors=0, hidden=0, lost=0)(sample(upright()))
    assert np.abs(filmed['keypoint'][..., :3] - upright()).max() > 0.02
    np.testing.assert_allclose(ToSignerFrame()(filmed)['keypoint'][..., :3], upright(), atol=1e-5)


def test_the_arms_err_along_the_line_of_sight():
    points = SimulateCamera(1, 0, 0, hidden=0, lost=0)(sample(upright()))['keypoint']
    arms = [*range(5, 11), LEFT.start, RIGHT.start]
    np.testing.assert_allclose(points[:, arms, :2], upright()[:, arms, :2], atol=1e-6)
    assert np.abs(points[:, arms, 2] - upright()[:, arms, 2]).mean() > 0.01


def test_the_hand_that_is_hidden_is_the_far_one():
    camera, hidden = SimulateCamera(prob=1, errors=0, hidden=0.9, lost=0), 0
    for _ in range(40):
        filmed = camera(sample(upright()))
        near, far = np.argsort(filmed['keypoint'][0, SHOULDERS, 2])
        assert filmed['visible'][:, HANDS[near]].all()
        assert not filmed['keypoint'][~filmed['visible']].any()
        hidden += not filmed['visible'][:, HANDS[far]].all()
    assert hidden > 5


def test_a_hand_below_the_picture_comes_into_view_at_its_wrist():
    resting = sample(upright())
    resting['keypoint'][:, LEFT], resting['visible'][:, LEFT] = 0, False
    filmed = SimulateCamera(1, 0, 0, errors=0, hidden=0, lost=0, revealed=1)(resting)
    left, right = (filmed['keypoint'][:, hand, :3] for hand in (LEFT, RIGHT))
    assert filmed['visible'][:, LEFT].all()
    np.testing.assert_allclose(left[:, 0], upright()[:, 9], atol=1e-6)
    np.testing.assert_allclose(right, upright()[:, RIGHT], atol=1e-6)
    reaches = [np.linalg.norm(hand - hand[:, :1], axis=2) for hand in (left, right)]
    assert np.abs(reaches[0][0] - reaches[1]).max(axis=1).min() < 1e-5


def test_a_simulated_camera_needs_depth():
    flat = sample(upright()[..., :2], 'wholebody133:xyc')
    with pytest.raises(InputError, match='needs a whole body with z'):
        SimulateCamera()(flat)
