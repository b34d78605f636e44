import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mmslr.media import read_keypoints, write_keypoints
from mmslr.safety import InputError
from mmslr.structures import Timeline
from tests.media.poses import ARMS, save_pose, scattered

STORED = Path(__file__).with_name('stored')
HANDS = scattered(12, 42, 3)


@pytest.mark.parametrize(
    ('layout', 'message'), [('', 'needs a layout'), ('wholebody133:xyc', 'the shape .5, 42, 3.')]
)
def test_an_arrays_layout_is_never_guessed(tmp_path, layout, message):
    np.save(tmp_path / 'a.npy', np.zeros((5, 42, 3)))
    assert read_keypoints(tmp_path / 'a.npy', 'hands42:xyz', 10).timeline.duration == 0.5
    with pytest.raises(InputError, match=message):
        read_keypoints(tmp_path / 'a.npy', layout)


def test_a_real_pose_file_becomes_wholebody(sample_data, tmp_path):
    path = sample_data / 'poses/kinder.pose'
    pose = pytest.importorskip('pose_format').Pose.read(path.read_bytes())
    keypoints = read_keypoints(path)
    assert (str(keypoints.layout), keypoints.timeline.fps) == ('wholebody133:xyzc', pose.body.fps)
    for part, point, joint in (
        ('POSE_LANDMARKS', 'LEFT_SHOULDER', 5),
        ('RIGHT_HAND_LANDMARKS', 'INDEX_FINGER_TIP', 120),
    ):
        own = pose.get_components([part], {part: [point]}).body.data[:, 0, 0, :2]
        assert np.allclose(keypoints.points[:, joint, :2], own.filled(0))

    (tmp_path / 'cut.pose').write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match='cut.pose'):
        read_keypoints(tmp_path / 'cut.pose')


@pytest.mark.parametrize(
    'saved',
    [
        HANDS.reshape(12, 126),
        HANDS.reshape(12, 2, 21, 3),
        HANDS[:, None],
        HANDS[None],
        np.stack([0 * HANDS, HANDS], axis=1),
        np.asfortranarray(HANDS.reshape(12, 126)).astype('>f8'),
    ],
    ids=['flat', 'by hand', 'person', 'person first', 'empty slot', 'fortran'],
)
def test_an_array_in_any_usual_shape_is_the_same(tmp_path, saved):
    np.save(tmp_path / 'a.npy', saved)
    np.testing.assert_array_equal(read_keypoints(tmp_path / 'a.npy', 'hands42:xyz').points, HANDS)


@pytest.mark.parametrize(
    ('saved', 'message'),
    [
        (np.stack([HANDS, HANDS], axis=1), 'two or more people in 12 of 12'),
        (HANDS.swapaxes(1, 2), 'the shape'),
        (HANDS[0], 'the shape'),
        (np.ones((12, 1662)), 'Name the layout holistic543'),
    ],
)
def test_an_array_that_could_be_misread_is_refused(tmp_path, saved, message):
    np.save(tmp_path / 'a.npy', saved)
    with pytest.raises(InputError, match=f'a.npy: .*{message}'):
        read_keypoints(tmp_path / 'a.npy', 'hands42:xyz')


def test_arrays_saved_one_after_another_are_refused(tmp_path):
    with (tmp_path / 'a.npy').open('wb') as file:
        np.save(file, HANDS[:6])
        np.save(file, HANDS[6:])
    with pytest.raises(InputError, match='more than one array'):
        read_keypoints(tmp_path / 'a.npy', 'hands42:xyz')


def test_a_folder_has_an_array_for_each_frame(tmp_path):
    for number, frame in enumerate(HANDS):
        np.save(tmp_path / f'{number}.npy', [] if number == 3 else frame.ravel())
    expected = HANDS * (np.arange(12) != 3)[:, None, None]
    np.testing.assert_array_equal(read_keypoints(tmp_path, 'hands42:xyz').points, expected)
    np.save(tmp_path / '5.npy', HANDS[5, :21].ravel())
    with pytest.raises(InputError, match='5.npy: the shape is .63,.'):
        read_keypoints(tmp_path, 'hands42:xyz')


def test_openposes_own_folder_gives_the_signer(tmp_path):
    points = scattered(12, 137, 3)
    points[:, 25:95] = points[4] = 0
    for number, frame in enumerate(points):
        body, _, left, right = (part.ravel().tolist() for part in np.split(frame, [25, 95, 116]))
        signer = {'hand_right_keypoints_2d': right, 'hand_left_keypoints_2d': left}
        signer |= {'pose_keypoints_2d': body, 'face_keypoints_2d': []}
        ghost = {'pose_keypoints_2d': [5, 5, 0.1] + [0] * 72}
        people = [] if number == 4 else [ghost, signer][number % 2 :]
        (tmp_path / f'take2_{number:012}_keypoints.json').write_text(json.dumps({'people': people}))
    keypoints = read_keypoints(tmp_path)
    assert str(keypoints.layout) == 'openpose137:xyc'
    np.testing.assert_array_equal(keypoints.points, points)


def test_the_users_rate_wins_over_the_files(tmp_path):
    write_keypoints(tmp_path / 'a.npy', HANDS, 'hands42:xyz', Timeline.regular(12, 29))
    for path in (tmp_path / 'a.npy', save_pose(tmp_path / 'a.pose', ARMS, HANDS[:, :4], 29)):
        assert read_keypoints(path, fps=29.97).timeline.times[-1] == pytest.approx(11 / 29.97)
        assert read_keypoints(path).timeline.fps == 29
    np.save(tmp_path / 'a.npy', HANDS)
    plain = read_keypoints(tmp_path / 'a.npy', default_layout='hands42:xyc')
    assert (str(plain.layout), plain.timeline.fps) == ('hands42:xyc', None)

    from_webm = save_pose(tmp_path / 'b.pose', ARMS, HANDS[:, :4], 1000)
    assert read_keypoints(from_webm, fps=30).timeline.fps == 30
    with pytest.raises(InputError, match='says 1000 frames/s'):
        read_keypoints(from_webm)


def test_written_keypoints_keep_their_times_through_a_copy(tmp_path):
    times = 0.4 + np.cumsum(np.arange(12) / 100)
    write_keypoints(tmp_path / 'a.npy', HANDS, 'hands42:xyz', Timeline(times, 11 / 0.66))
    copy = shutil.copy(tmp_path / 'a.npy', tmp_path / 'b.npy')
    np.testing.assert_array_equal(np.load(copy), HANDS)
    # A manifest from `mmslr pose` repeats the mean rate.
    for fps in (None, 16.66666667):
        keypoints = read_keypoints(copy, fps=fps, default_layout='points:xy')
        assert str(keypoints.layout) == 'hands42:xyz'
        assert keypoints.timeline.times == pytest.approx(times)


@pytest.mark.parametrize('name', ['keypoints_v1.npy', 'keypoints_v2.npy'])
def test_stored_keypoints_open(name):
    keypoints = read_keypoints(STORED / name)
    assert (str(keypoints.layout), keypoints.timeline.fps) == ('points2:xy', 8)
    assert keypoints.timeline.times.tolist() == [0.5, 0.6, 0.75]
    assert (
        keypoints.points.ravel().tolist() == np.load(STORED / name).ravel().tolist() == [*range(12)]
    )


def test_keypoints_of_a_later_version_are_refused(tmp_path):
    later = (STORED / 'keypoints_v1.npy').read_bytes().replace(b'points": 1', b'points": 3')
    (tmp_path / 'a.npy').write_bytes(later)
    with pytest.raises(InputError, match='Upgrade'):
        read_keypoints(tmp_path / 'a.npy')


def test_a_folder_of_the_first_release_has_the_rate_in_its_receipt(tmp_path):
    np.save(tmp_path / 'pose.npy', scattered(5, 133, 4))
    files = {'pose.npy': (tmp_path / 'pose.npy').stat().st_size}
    (tmp_path / 'pose.json').write_text(json.dumps({'result': {'fps': 5.0, 'files': files}}))
    keypoints = read_keypoints(tmp_path / 'pose.npy')
    assert (str(keypoints.layout), keypoints.timeline.fps) == ('wholebody133:xyzc', 5)
