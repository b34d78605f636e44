"""A signer's landmarks through a long recording, a cached stretch at a time."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest

from benchmarks._known_motion import FPS, signing
from mmslr.annotation import tracks
from mmslr.annotation.tracks import Track, prepare_tracks, recording_at
from mmslr.apis.enrolling import load_encoder
from mmslr.body.landmarks import Landmarks
from mmslr.media import write_keypoints, write_video
from mmslr.pose import span_jobs
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.pose.model_files import model_folder
from mmslr.safety import InputError
from mmslr.safety.notices import Progress
from mmslr.safety.workers import report_position
from mmslr.structures import Timeline
from mmslr.structures.sign_landmarks import HANDS, JOINTS, RATE
from tests.media.numbered import numbers, picture, write_numbered
from tests.synthesis.stand_ins import exact_landmarks, pointing

NOBODY = range(1000, 1050)


@pytest.fixture(scope='module')
def encoder():
    return load_encoder()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, and stretches of two seconds."""
    monkeypatch.setenv('MMSLR_MODELS', str(model_folder()))
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    monkeypatch.setattr(tracks, 'STRETCH', 24)
    return tmp_path / 'cache' / 'mmslr'


@pytest.fixture
def seen(monkeypatch):
    """The frames that the estimator was given. It puts the nose at x = 1 + a frame's number."""
    frames, pose = [], exact_landmarks(pointing())

    def estimate(_, footage):
        shown = np.array(numbers(footage.frames()))
        frames.extend(shown.tolist())
        found = pose[np.zeros(len(shown), int)]
        found.pixels[..., 0] += (1 + shown - found.pixels[:, 0, 0])[:, None]
        for time in footage.timeline.times[footage.indices]:
            report_position(time)
        is_there = ~np.isin(shown, NOBODY)
        return Landmarks(found.pixels, found.confidence * is_there[:, None], found.depth)

    monkeypatch.setattr(LiteRTEstimator, 'estimate', estimate)
    monkeypatch.setattr(LiteRTEstimator, 'skim', estimate)
    monkeypatch.setattr(span_jobs, 'own_cores', lambda: 1)
    return frames


def frames_shown(track, first=0, stop=10**6):
    """The video's frame behind each of the track's, or -1 for nobody."""
    return (track.landmarks(first, stop)[:, 0, 0].round() - 1).astype(int).tolist()


def nearest(times, count):
    return [int(np.abs(np.array(times) - k / RATE + 1e-4).argmin()) for k in range(count)]


def prepare(track):
    prepare_tracks([(track, 0, track.frames)])


@pytest.mark.parametrize('rate', [5, 25, 30])
def test_each_frame_is_the_nearest_to_its_time(rate, encoder, seen, tmp_path):
    video = write_numbered(tmp_path / 'a.mp4', 5 * rate, rate=rate)
    track = Track(recording_at(video, start=3.0), encoder)
    assert (track.frames, track.duration) == (60, pytest.approx(5)) and not seen
    expected = nearest(np.arange(5 * rate) / rate, 60)
    assert frames_shown(track) == expected
    assert set(seen) == set(expected)
    assert frames_shown(track, -3, 2) + frames_shown(track, 2, 50) == expected[:50]
    assert track.landmarks(70, 80).shape == track.landmarks(9, 9).shape == (0, 49, 4)


def test_a_variable_rate_keeps_time(encoder, seen, tmp_path):
    ticks = [*range(0, 60, 2), *range(60, 90), *range(400, 460, 3)]
    track = Track(recording_at(write_numbered(tmp_path / 'a.mp4', ticks=ticks, rate=50)), encoder)
    assert track.frames > 9 * RATE
    assert frames_shown(track) == nearest(np.divide(ticks, 50), track.frames)


def test_nobody_is_there_before_a_late_picture(encoder, seen, tmp_path):
    with av.open(str(tmp_path / 'a.mkv'), 'w') as container:
        video = container.add_stream('libx264', 12, width=96, height=64)
        sound = container.add_stream('pcm_s16le', 8000, layout='mono')
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout='mono')
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))
        for number in range(24):
            frame = av.VideoFrame.from_ndarray(picture(number), format='rgb24')
            frame.pts, frame.time_base = 30 + number, Fraction(1, 12)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    track = Track(recording_at(tmp_path / 'a.mkv'), encoder)
    assert frames_shown(track) == [-1] * 30 + list(range(24))


def test_only_the_stretches_of_a_span_are_found_and_only_once(
    encoder, seen, cache, tmp_path, monkeypatch
):
    monkeypatch.setattr('mmslr.annotation.tracks._CONTEXT', 4)
    video = write_numbered(tmp_path / 'a.mp4', 96, rate=12)
    twins = [Track(recording_at(video), encoder) for _ in range(2)]
    prepare_tracks([(twins[0], 30, 46), (twins[1], 40, 41), (twins[1], 200, 300)])
    assert seen == list(range(24, 72))
    copy = Track(recording_at(video.rename(tmp_path / 'b.mp4')), encoder)
    assert frames_shown(copy, 24, 72) == list(range(24, 72)) == seen
    assert json.loads(json.dumps(copy.key)) == json.loads(json.dumps(twins[0].key))
    assert not (cache / 'keypoints').exists()


def test_a_cached_track_does_not_open_its_video(encoder, seen, tmp_path, monkeypatch):
    video = write_numbered(tmp_path / 'a.mp4', 50, rate=12)
    prepare(Track(recording_at(video), encoder))
    monkeypatch.setattr('mmslr.media.videos.cached_index', None)
    assert frames_shown(Track(recording_at(video), encoder)) == list(range(50))


def test_a_stretch_of_nobody_is_zeros_and_is_cached(encoder, seen, tmp_path):
    video = write_numbered(tmp_path / 'a.mp4', 73, rate=12, first=NOBODY.start - 10)
    prepare(Track(recording_at(video), encoder))
    track = Track(recording_at(video), encoder)
    assert frames_shown(track) == [*range(990, 1000), *[-1] * 50, *range(1050, 1063)]
    assert not track.landmarks(10, 60).any() and len(seen) == 73


def test_an_interrupted_run_resumes(encoder, seen, tmp_path, monkeypatch):
    video, skim = write_numbered(tmp_path / 'a.mp4', 96, rate=12), LiteRTEstimator.skim

    def interrupted(self, footage):
        if len(seen) == 48:
            raise KeyboardInterrupt
        return skim(self, footage)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LiteRTEstimator, 'skim', interrupted)
        prepare(Track(recording_at(video), encoder))
    seen.clear()
    prepare(track := Track(recording_at(video), encoder))
    assert frames_shown(track) == list(range(96)) and seen == list(range(48, 96))


def test_a_damaged_stretch_is_found_again(encoder, seen, cache, tmp_path):
    video = write_numbered(tmp_path / 'a.mp4', 48, rate=12)
    prepare(Track(recording_at(video), encoder))
    largest = max((cache / 'tracks').iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-200])
    assert frames_shown(Track(recording_at(video), encoder)) == list(range(48))
    assert len(seen) == 48 + 24


def test_another_box_or_another_video_is_another_track(encoder, seen, tmp_path):
    video = write_numbered(tmp_path / 'a.mp4', 30, rate=12)
    old = Track(recording_at(video), encoder)
    assert Track(recording_at(video, box=[0, 0, 96, 60]), encoder).key != old.key
    assert frames_shown(old, 0, 2) == [0, 1]
    write_numbered(video, 30, rate=12, first=100)
    assert frames_shown(Track(recording_at(video), encoder), 0, 2) == [100, 101]
    with pytest.raises(InputError, match='a.mp4 changed while it was read'):
        prepare(old)


def test_progress_moves_within_a_stretch(encoder, seen, tmp_path, monkeypatch):
    shares = []
    monkeypatch.setattr(Progress, 'show', lambda self, done, _: shares.append(done / self._total))
    prepare(Track(recording_at(write_numbered(tmp_path / 'a.mp4', 48, rate=12)), encoder))
    assert np.diff([0, *shares]).min() > 0 and np.diff(shares).max() < 0.15 and shares[-1] == 1


@pytest.mark.parametrize('frames', [1, 7, 50])
def test_a_short_video_gives_what_an_enrolled_clip_does(frames, encoder, seen, tmp_path):
    clip = recording_at(write_numbered(tmp_path / 'a.mp4', frames, rate=30))
    landmarks = Track(clip, encoder).landmarks(0, 100)
    assert len(landmarks) == np.ceil(frames / 2.5)
    np.testing.assert_array_equal(landmarks, encoder.inputs(clip)[: len(landmarks)])


def test_a_keypoint_file_is_read_at_its_own_times(encoder, tmp_path):
    points = np.random.default_rng(0).uniform(1, 2, (100, 133, 4)).astype(np.float32)
    points[:, 0, :2], points[:, 5:7, :2], points[..., 3] = (1.5, 0.1), [(2, 1), (1, 1)], 1
    write_keypoints(tmp_path / 'a.npy', points, 'wholebody133:xyzc', Timeline.regular(100, 24))
    track = Track(recording_at(tmp_path / 'a.npy'), encoder)
    prepare(track)
    expected = points[::2, JOINTS][:, HANDS]
    np.testing.assert_array_equal(track.landmarks(0, 50)[:, HANDS], expected)
    assert Track(recording_at(tmp_path / 'a.npy', fps=12), encoder).frames == 100


@pytest.mark.parametrize(
    ('name', 'cells', 'message'),
    [
        ('none.mp4', {}, 'none.mp4: no such'),
        ('a.npy', {'layout': 'points:xyz'}, 'a.npy: .* no frame rate. .* --fps'),
        ('a.npy', {'fps': 12}, 'a.npy: an array needs a layout'),
        ('a.npy', {'box': (0, 0, 9, 9)}, 'a.npy: a box crops pictures'),
        ('a.mp4', {'box': (0, 0, 0, 9)}, 'is not a box'),
        ('a.mp4', {'box': (500, 0, 9, 9)}, 'a.mp4: the box .* lies outside'),
        ('text.mp4', {}, 'text.mp4: not a readable video'),
    ],
)
def test_a_mistake_is_named(name, cells, message, encoder, seen, tmp_path):
    np.save(tmp_path / 'a.npy', np.ones((5, 40, 3)))
    write_numbered(tmp_path / 'a.mp4')
    (tmp_path / 'text.mp4').write_text('no video')
    with pytest.raises(InputError, match=message):
        prepare(Track(recording_at(tmp_path / name, **cells), encoder))


def test_workers_find_the_hands_where_they_are(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(span_jobs, 'own_cores', lambda: 2)
    monkeypatch.setattr(span_jobs, '_SECONDS_WORTH_A_WORKER', 0.1)
    film = signing(seed=50, signs=4)
    write_video(tmp_path / 'a.mp4', film.stream(range(55)), FPS)
    track = Track(recording_at(tmp_path / 'a.mp4'), encoder)
    prepare(track)
    monkeypatch.setattr(LiteRTEstimator, 'skim', None)
    found = track.landmarks(0, track.frames)
    truth = exact_landmarks(film.truth[np.array(nearest(np.arange(55) / FPS, track.frames))])
    errors = np.linalg.norm(found[..., :2] - truth.pixels[:, JOINTS], axis=2)[:, HANDS]
    assert track.frames > tracks.STRETCH and (errors.mean(axis=1) < 8).mean() > 0.8


def test_real_signing_is_followed_as_well_in_stretches(encoder, sample_data):
    clip = recording_at(sample_data / 'aec' / 'videos' / 'a003.mp4')
    landmarks = Track(clip, encoder).landmarks(0, 48)
    whole = encoder.inputs(recording_at(clip.video, end=4.0))
    width = np.median(np.linalg.norm(whole[:, 1, :2] - whole[:, 2, :2], axis=1))
    errors = np.linalg.norm(landmarks - whole, axis=2)[:, HANDS].mean(axis=1)
    assert np.median(errors) < 0.1 * width
    assert landmarks[:, HANDS, 3].mean() > whole[:, HANDS, 3].mean() - 0.03
