"""Each family's order is checked against the names that pose-format and MediaPipe give it."""

import importlib

import numpy as np
import pytest

from mmslr.media import array_keypoints, read_keypoints
from mmslr.safety import InputError
from mmslr.structures import Layout
from tests.media.poses import save_pose, scattered

WHOLEBODY = Layout.parse('wholebody133:xyc')
MEDIAPIPE_BODY = [
    'NOSE',
    'LEFT_EYE_INNER',
    'LEFT_EYE',
    'LEFT_EYE_OUTER',
    'RIGHT_EYE_INNER',
    'RIGHT_EYE',
    'RIGHT_EYE_OUTER',
    'LEFT_EAR',
    'RIGHT_EAR',
    'MOUTH_LEFT',
    'MOUTH_RIGHT',
    'LEFT_SHOULDER',
    'RIGHT_SHOULDER',
    'LEFT_ELBOW',
    'RIGHT_ELBOW',
    'LEFT_WRIST',
    'RIGHT_WRIST',
    'LEFT_PINKY',
    'RIGHT_PINKY',
    'LEFT_INDEX',
    'RIGHT_INDEX',
    'LEFT_THUMB',
    'RIGHT_THUMB',
    'LEFT_HIP',
    'RIGHT_HIP',
    'LEFT_KNEE',
    'RIGHT_KNEE',
    'LEFT_ANKLE',
    'RIGHT_ANKLE',
    'LEFT_HEEL',
    'RIGHT_HEEL',
    'LEFT_FOOT_INDEX',
    'RIGHT_FOOT_INDEX',
]


def adapted(keypoints, layout=WHOLEBODY):
    layout = Layout.parse(str(layout))
    return keypoints.read(np.arange(len(keypoints.timeline)), layout)[0]


def header(module, name):
    pytest.importorskip('pose_format')
    parts = getattr(importlib.import_module(f'pose_format.utils.{module}'), name)
    return [(part.name, part.points) for part in (parts() if callable(parts) else parts)]


def test_openpose_by_name_and_by_order_is_one_wholebody(tmp_path):
    parts, points = header('openpose', 'OpenPose_Components'), scattered(2, 137, 3)
    named = read_keypoints(save_pose(tmp_path / 'a.pose', parts, points))
    found = adapted(named)
    assert named.model_layout == WHOLEBODY
    # The right shoulder, the left eye, the right heel, the face and the hands.
    np.testing.assert_array_equal(found[:, [6, 1, 22]], points[:, [2, 16, 24]])
    np.testing.assert_array_equal(found[:, 23:], points[:, np.r_[25:93, 95:137]])
    np.testing.assert_array_equal(adapted(array_keypoints(points, 'openpose137:xyc')), found)

    fewer = points[:, np.r_[:8, 9:19, 95:137]]
    found[:, 17:91] = 0
    np.testing.assert_array_equal(adapted(array_keypoints(fewer, 'openpose60:xyc')), found)
    # A model that was trained on these files as mere points still gets them so.
    np.testing.assert_array_equal(adapted(named, 'points137:xyc'), points)


def test_pose_files_of_other_families_are_read_by_name(tmp_path):
    points = scattered(2, 135, 3)
    coco = header('cocowholebody133_header', 'cocowholebody_components')
    for parts in (coco, [(name, [f'p{i}' for i in range(133)]) for name in ['mine']]):
        path = save_pose(tmp_path / 'a.pose', parts, points[:, :133])
        found = adapted(read_keypoints(path, 'wholebody133:xyc'))
        np.testing.assert_array_equal(found, points[:, :133])

    parts = header('openpose_135', 'OpenPose_Components')
    found = adapted(read_keypoints(save_pose(tmp_path / 'b.pose', parts, points)))
    np.testing.assert_array_equal(found[:, 91:], points[:, np.r_[9, 25:45, 10, 45:65]])


@pytest.mark.parametrize(
    ('layout', 'order'),
    [
        ('holistic75', np.r_[:33, 501:543]),
        ('holistic543', np.r_[:543]),
        ('kaggle543', np.r_[33:501, 501:522, :33, 522:543]),
    ],
)
def test_holistic_by_name_and_by_order_is_one_wholebody(tmp_path, layout, order):
    points = scattered(2, 543, 3)
    path = save_pose(tmp_path / 'a.pose', [('POSE_LANDMARKS', MEDIAPIPE_BODY)], points[:, :33])
    found = adapted(array_keypoints(points[:, order], f'{layout}:xyc'))
    np.testing.assert_array_equal(found[:, :91], read_keypoints(path).points[:, :91])
    np.testing.assert_array_equal(found[:, 91:], points[:, 501:])


def test_kaggles_order_under_holistics_name_is_noticed():
    points = scattered(2, 543, 3)
    points[:, 468:489] = np.nan
    with pytest.raises(InputError, match='kaggle543:xyz'):
        adapted(array_keypoints(points, 'holistic543:xyz'))


def test_the_usual_1662_values_need_no_layout(tmp_path):
    body, rest = scattered(3, 33, 4), scattered(3, 510, 3) + 1
    rest[1, 468:489] = 0
    np.save(tmp_path / 'a.npy', np.hstack([body.reshape(3, -1), rest.reshape(3, -1)]))
    keypoints = read_keypoints(tmp_path / 'a.npy', default_layout='wholebody133:xyc')
    found = adapted(keypoints, 'wholebody133:xyzc')
    np.testing.assert_array_equal(found[:, 5], body[:, 11])
    np.testing.assert_array_equal(found[:, 91:, :2], rest[:, 468:, :2])
    assert found[:, 91, 3].tolist() == [1, 0, 1] and not found[1, 91:112].any()
    # A hand's depth counts from its arm's wrist.
    np.testing.assert_allclose(found[:, 112, 2], body[:, 16, 2], atol=1e-4)


def test_hands_alone_and_a_whole_body_adapt_both_ways(capsys):
    points = scattered(4, 133, 3)
    points[:, 91:112, 0] += 500
    hands = adapted(array_keypoints(points, 'wholebody133:xyc'), 'hands42:xy')
    np.testing.assert_array_equal(hands, points[:, 91:, :2])

    hands[2] = np.roll(hands[2], 21, axis=0)
    found = adapted(array_keypoints(hands, 'hands42:xy'))
    assert 'have no body' in capsys.readouterr().err
    np.testing.assert_array_equal(
        found[:, np.r_[9, 10, 91:133], :2], points[:, np.r_[91, 112, 91:133], :2]
    )
    assert found[0, :, 2].nonzero()[0].tolist() == [9, 10, *range(91, 133)]


def test_a_lack_of_depth_is_told_and_unknown_joints_are_refused(capsys):
    body = array_keypoints(scattered(2, 17, 3), 'coco17:xyc')
    assert not adapted(body, 'coco17:xyzc')[..., 2].any()
    assert 'have no z' in capsys.readouterr().err
    for keypoints in (body, array_keypoints(scattered(2, 42, 3), 'points:xyc')):
        with pytest.raises(InputError, match='share no joint'):
            adapted(keypoints, 'hands42:xyc')
