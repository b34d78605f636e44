import numpy as np
import pytest

from mmslr.body import load_rig
from mmslr.body.landmarks import HANDS, NOSE
from mmslr.media import read_keypoints
from mmslr.structures import read_manifest
from tests.synthesis.stand_ins import KnownPose, exact_landmarks, pointing, write_plain_video
from tests.tiny import write_rows

PIXELS = exact_landmarks(pointing()).pixels[0] / 400


def points_of(clip):
    keypoints = read_keypoints(clip.pose, clip.layout, clip.fps)
    return keypoints.points[keypoints.timeline.select(clip.start, clip.end)]


def test_a_video_gets_pixels_and_the_signers_box(command, tmp_path):
    assert command('pose', write_plain_video(tmp_path / 'a.mp4', fps=30))[0] == 0
    (clip,) = read_manifest(tmp_path / 'out/manifest.csv').clips
    assert (clip.layout, clip.fps, clip.video) == ('wholebody133:xyc', 30, tmp_path / 'a.mp4')
    np.testing.assert_allclose(points_of(clip), [np.c_[64 * PIXELS, np.ones(133)]] * 3, atol=1e-4)
    alone = read_keypoints(clip.pose, default_layout='points:xyz')
    assert (str(alone.layout), alone.timeline.fps) == ('wholebody133:xyc', 30)
    x, y, width, height = clip.box
    upper = 64 * PIXELS[[NOSE, *np.r_[HANDS[1]]]]
    assert ((upper > (x, y)) & (upper < (x + width, y + height))).all() and width < 50


def test_3d_gives_metres_from_the_pelvis(command, tmp_path):
    video = write_plain_video(tmp_path / 'a.mp4')
    assert command('pose', video, '--3d')[0] == 0
    (clip,) = read_manifest(tmp_path / 'out/manifest.csv').clips
    rig = load_rig()
    truth = rig.pose(rig.landmarks['wholebody133'], pointing().angles, pointing().shape)
    assert clip.layout == 'wholebody133:xyzc'
    assert np.linalg.norm(points_of(clip)[..., :3] - truth, axis=-1)[:, HANDS[1]].mean() < 0.08
    assert '3d was True' in command('pose', video)[1]


def test_spans_of_a_recording_keep_their_times_and_their_box(command, tmp_path):
    write_plain_video(tmp_path / 'long.mp4', frames=25)
    rows = [
        [name, 'long.mp4', 'A', *span, '10 20 32 32']
        for name, span in [('a', (0.2, 0.4)), ('b', (0.8, 0.92))]
    ]
    manifest = write_rows(tmp_path / 'm.csv', 'id video gloss start end box', rows)
    assert command('pose', manifest)[0] == 0
    clips = read_manifest(tmp_path / 'out/manifest.csv').clips
    for clip, frames in zip(clips, (5, 3), strict=True):
        expected = [32 * PIXELS + (10, 20)] * frames
        np.testing.assert_allclose(points_of(clip)[..., :2], expected, atol=1e-4)
        assert clip.box == (10, 20, 32, 32)
    calls = KnownPose.calls
    assert command('pose', manifest)[0] == 0 and KnownPose.calls == calls


def test_clips_with_no_signer_or_no_video_are_named_and_kept(command, tmp_path):
    write_plain_video(tmp_path / 'empty.mp4', grey=0)
    rows = [['empty', 'empty.mp4', 'A'], ['gone', 'gone.mp4', 'A']]
    status, log = command('pose', write_rows(tmp_path / 'm.csv', 'id video gloss', rows))
    assert status == 2 and '"empty" (row 2): no signer' in log and 'nothing new for "gone"' in log
    empty, gone = read_manifest(tmp_path / 'out/manifest.csv').clips
    assert not points_of(empty).any() and empty.box is None and gone.pose is None


def test_pixels_that_are_not_square_are_stretched_for_the_estimator_only(command, tmp_path):
    write_plain_video(tmp_path / 'a.mp4')
    rows = [['a', 'a.mp4', 'A', '4:5']]
    assert (
        command('pose', write_rows(tmp_path / 'm.csv', 'id video gloss pixel_aspect', rows))[0] == 0
    )
    (clip,) = read_manifest(tmp_path / 'out/manifest.csv').clips
    # The estimator saw 64×80 pixels, and it scales its points by the height.
    np.testing.assert_allclose(points_of(clip)[0, :, :2], PIXELS * (80, 64), atol=1e-3)
    assert clip.pixel_aspect == 0.8 and clip.box[1] + clip.box[3] <= 64


@pytest.mark.parametrize('name', ['pose', 'synthesize'])
def test_a_namesake_takes_no_row_but_a_video_may_move_or_change(name, command, tmp_path):
    first = write_plain_video(tmp_path / 'day1/001.mp4')
    assert command(name, first)[0] == 0
    before = (tmp_path / 'out/manifest.csv').read_bytes()
    status, log = command(name, write_plain_video(tmp_path / 'day2/001.mp4', frames=4))
    assert status == 2 and 'would take the row "001"' in log and str(first) in log
    assert (tmp_path / 'out/manifest.csv').read_bytes() == before
    assert command(name, write_plain_video(first, frames=5))[0] == 0
    assert command(name, write_plain_video(tmp_path / 'moved/001.mp4', frames=5))[0] == 0


def test_keypoints_that_were_corrected_by_hand_outlive_a_new_estimate(command, tmp_path):
    command('pose', write_plain_video(tmp_path / 'a.mp4'))
    np.save(tmp_path / 'out/a/pose.npy', np.ones((3, 133, 3)))
    assert 'kept as' in command('pose', write_plain_video(tmp_path / 'a.mp4', frames=4))[1]
    assert np.load(tmp_path / 'out/a/pose.npy.bak').all()
