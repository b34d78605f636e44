import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mmslr.body import MEDIAPIPE_FACE68, load_rig
from mmslr.body.normals import vertex_normals

RIG = load_rig()
SHAPE = np.linspace(-0.8, 0.9, len(RIG.shape_names))


def random_angles(frames):
    low, high = RIG.limits.transpose(2, 0, 1)
    return np.random.default_rng(0).uniform(low, high, (frames, *low.shape))


def posed(points, **joints):
    angles = np.zeros((1, len(RIG.joint_names), 3))
    for name, value in joints.items():
        angles[0, RIG.joint(name)] = value
    return RIG.pose(points, angles)[0]


def test_skinning_equals_turning_each_point_about_each_ancestor():
    angles, points = random_angles(1), RIG.mesh[::97]
    pivots, expected = RIG.joints.shaped(SHAPE), np.zeros((len(points), 3))
    for owner in range(len(pivots)):
        moved, joint = points.shaped(SHAPE), owner
        while joint >= 0:
            turn = Rotation.from_rotvec(angles[0, joint] @ RIG.axes[joint])
            moved, joint = turn.apply(moved - pivots[joint]) + pivots[joint], RIG.parents[joint]
        expected += points.weights[:, owner, None] * moved
    np.testing.assert_allclose(RIG.pose(points, angles, SHAPE)[0], expected, atol=1e-5)


def test_bones_keep_their_length():
    joints, rest = RIG.pose(RIG.joints, random_angles(4), SHAPE), RIG.joints.shaped(SHAPE)
    lengths = np.linalg.norm(joints[:, 1:] - joints[:, RIG.parents[1:]], axis=-1)
    assert abs(lengths - np.linalg.norm(rest[1:] - rest[RIG.parents[1:]], axis=-1)).max() < 1e-5


def test_equal_angles_give_mirror_images():
    angles = random_angles(2)
    left, right = RIG.joint('left_collar'), RIG.joint('right_collar')
    angles[:, :left], angles[:, right:] = 0, angles[:, left:right]
    hands = [RIG.pose(RIG.landmarks[f'{side}_hand21'], angles) for side in ('left', 'right')]
    np.testing.assert_allclose(hands[0], hands[1] * [-1, 1, 1], atol=1e-3)


def test_the_axes_mean_what_they_say():
    hand = RIG.landmarks['left_hand21']
    wrist, thumb, middle = 0, 4, 12
    assert posed(hand, left_shoulder=(0.5, 0, 0))[wrist, 2] < hand.rest[wrist, 2]
    assert posed(hand, left_shoulder=(0, 0.5, 0))[wrist, 1] < hand.rest[wrist, 1]
    assert posed(hand, left_middle1=(1, 0, 0))[middle, 0] < hand.rest[middle, 0]
    gaps = [
        posed(hand, left_middle1=(0, spread, 0))[middle] - hand.rest[thumb] for spread in (0, 0.3)
    ]
    assert np.linalg.norm(gaps[1]) < np.linalg.norm(gaps[0])
    assert ((RIG.limits[..., 0] <= RIG.relaxed) & (RIG.limits[..., 1] >= RIG.relaxed)).all()


def test_landmarks_follow_their_conventions():
    whole = RIG.landmarks['wholebody133'].rest
    face = whole[23:91]
    assert (len(whole), len(set(MEDIAPIPE_FACE68))) == (133, 68)
    assert (whole[1:17:2, 0] > 0).all() and (whole[2:17:2, 0] < 0).all()
    np.testing.assert_array_equal(whole[[91, 112]], whole[[9, 10]])
    flipped = [
        *range(16, -1, -1), *range(26, 16, -1), 27, 28, 29, 30, *range(35, 30, -1),
        45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
        *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
    ]  # fmt: skip
    np.testing.assert_allclose(face[flipped] * [-1, 1, 1], face, atol=2e-3)
    assert (face[[0, 17, 31, 36, 48, 59, 60, 67], 0] < 0).all()


@pytest.mark.parametrize('detail', ['fine', 'coarse'])
def test_the_mesh_is_closed_and_faces_outward(detail):
    rig = load_rig(detail)
    edges = {tuple(edge) for edge in rig.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()}
    skin = ~rig.region('eyes')
    assert all((b, a) in edges for a, b in edges if skin[a])
    crown = rig.mesh.rest[:, 1].argmin()
    assert vertex_normals(rig.mesh.rest, rig.faces)[crown, 1] < -0.8


def test_every_shape_is_a_clothed_adult():
    for shape in itertools.product((-1, 1), repeat=len(RIG.shape_names)):
        assert 1.45 < np.ptp(RIG.mesh.shaped(np.array(shape))[:, 1]) < 1.95
    x, y, _ = RIG.mesh.rest.T
    assert RIG.region('top', 'trousers')[(y > -0.48) & (abs(x) < 0.25)].all()
