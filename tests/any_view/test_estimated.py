import shutil

import numpy as np
import pytest

from mmslr.body import load_rig
from mmslr.body.landmarks import HANDS, SHOULDERS, WRISTS
from mmslr.datasets.timing import RescaleTime
from mmslr.media import array_keypoints
from mmslr.recognition.steps.keypoints import LoadKeypoints
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from mmslr.structures import Clip
from tests.synthesis.stand_ins import exact_landmarks, pointing, write_plain_video

KNOWN, FIT = {'type': 'KnownPose'}, {'type': 'RigFit'}


def test_the_cache_goes_by_content_span_and_settings(tmp_path, estimates):
    video = write_plain_video(tmp_path / 'a.mp4', frames=6)
    stream = EstimatedKeypoints(KNOWN)
    first = stream.open(Clip('a', video=video))
    renamed = stream.open(Clip('b', video=shutil.copy(video, tmp_path / 'b.mp4')))
    np.testing.assert_array_equal(renamed.points, first.points)
    assert estimates() == 1

    assert len(stream.open(Clip('a', video=video, start=0.08)).points) == 4
    assert EstimatedKeypoints(KNOWN, FIT).open(Clip('a', video=video)).layout.dimensions == 3
    write_plain_video(video, grey=50, frames=6)
    assert not stream.open(Clip('a', video=video)).points[:, HANDS[1]].any()
    assert estimates() == 4


def test_a_damaged_entry_is_made_again(tmp_path, estimates):
    clip = Clip('a', video=write_plain_video(tmp_path / 'a.mp4'))
    first = np.array(EstimatedKeypoints(KNOWN).open(clip).points)
    (entry,) = (tmp_path / 'cache').rglob('keypoints/*')
    entry.write_bytes(entry.read_bytes()[:300])
    np.testing.assert_array_equal(EstimatedKeypoints(KNOWN).open(clip).points, first)
    assert estimates() == 2


def test_every_clip_that_shows_nobody_is_named_at_once(tmp_path):
    greys = {'dark': 0, 'lit': 150, 'black': 5}
    clips = [Clip(n, video=write_plain_video(tmp_path / f'{n}.mp4', g)) for n, g in greys.items()]
    for _ in range(2):
        with pytest.raises(InputError, match='2 of 3 clips show nobody: dark, black'):
            EstimatedKeypoints(KNOWN).prepare(clips)


def test_a_lower_rate_still_gives_every_frame(tmp_path):
    clip = Clip('a', video=write_plain_video(tmp_path / 'a.mp4', frames=9, fps=30))
    every, some = (EstimatedKeypoints(KNOWN, rate=rate).open(clip) for rate in (None, 10))
    np.testing.assert_allclose(some.points, every.points, atol=1e-4)
    np.testing.assert_allclose(some.timeline.times, np.arange(9) / 30, atol=1e-6)


def test_flat_keypoints_are_lifted_to_a_body_in_metres(tmp_path):
    seen = exact_landmarks(pointing())
    np.save(tmp_path / 'a.npy', np.dstack([seen.pixels, seen.confidence]).repeat(4, axis=0))
    clip = Clip('a', pose=tmp_path / 'a.npy', layout='wholebody133:xyc', fps=25)
    lifted = EstimatedKeypoints(fit=FIT).open(clip).points[0, :, :3]
    (truth,) = pointing().place(load_rig(), load_rig().landmarks['wholebody133'])
    reach = [body[WRISTS[1]] - body[SHOULDERS].mean(axis=0) for body in (lifted, truth)]
    assert reach[1][2] < -0.15
    np.testing.assert_allclose(*reach, atol=0.08)


@pytest.mark.parametrize('factor', [0.6, 1.5])
def test_a_steady_movement_stays_steady_at_another_speed(factor):
    points = np.ones((20, 3, 2), np.float32) + np.arange(20)[:, None, None]
    frames = np.arange(20)
    given = {'media': array_keypoints(points, 'points:xy', 25), 'glosses': ['A']}
    given |= {'frame_inds': frames, 'positions': frames}
    retimed = LoadKeypoints()(RescaleTime((factor, factor), min_frames=1, stride=1)(given))
    length = int(20 * factor)
    np.testing.assert_allclose(np.diff(retimed['keypoint'][:, 0, 0]), 19 / (length - 1), rtol=1e-4)
