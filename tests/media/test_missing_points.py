import numpy as np
import pytest

from mmslr.media import array_keypoints
from mmslr.recognition.steps.keypoints import LoadKeypoints, NormalizeKeypoints
from mmslr.safety import InputError
from mmslr.structures import Clip
from tests.media.poses import scattered


def model_input(points, layout, frames=None, **facts):
    frames = np.arange(len(points)) if frames is None else np.array(frames)
    results = {'media': array_keypoints(points, layout, 10), 'frame_inds': frames, **facts}
    return NormalizeKeypoints()(LoadKeypoints()(results))['keypoint']


@pytest.mark.parametrize(
    ('layout', 'mark'),
    [
        ('openpose137:xyc', 0),
        ('points:xyc', 0),
        ('points:xyc', (7, 7, 0)),
        ('points:xyz', 0),
        ('points:xyz', np.nan),
    ],
)
def test_a_lost_hand_is_zero_and_moves_no_other_point(layout, mark):
    still = scattered(1, 137, 3).repeat(6, axis=0)
    still[[0, 3, 4], 95:116] = mark
    found = model_input(still, layout)
    seen = found.any(axis=2)
    assert (seen[1] & ~seen[3]).sum() == 21
    for frame in (0, 3):
        np.testing.assert_allclose(found[frame, seen[3]], found[1, seen[3]], atol=1e-6)


def test_the_point_that_others_are_centred_on_is_not_lost():
    points = scattered(4, 5, 2)
    centred = model_input(points - points[:, :1], 'points:xy')
    np.testing.assert_allclose(centred, model_input(points, 'points:xy'), atol=1e-6)


@pytest.mark.parametrize('layout', ['hands42:xyz', 'points:xyc'])
def test_a_span_with_nobody_is_refused_but_an_unlucky_sample_is_not(layout):
    points = scattered(10, 42, 3)
    points[2:] = 0
    assert not model_input(points, layout, [5, 9], clip=Clip('a')).any()
    with pytest.raises(InputError, match='nobody was found'):
        model_input(points, layout, [5, 9], clip=Clip('a', start=0.5))


def test_keypoints_are_adapted_to_the_models_layout():
    points = scattered(3, 75, 3)
    found = model_input(points, 'holistic75:xyz', model_layout='hands42:xy')
    np.testing.assert_array_equal(found, model_input(points[:, 33:, :2], 'hands42:xy'))
