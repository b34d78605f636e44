"""Bytes of each kind of file are cut, zeroed and shuffled. It then reads right, or is refused."""

import json

import av
import numpy as np
import pytest
from PIL import Image

from mmslr.media import open_frames, read_keypoints, video_index, write_keypoints, write_video
from mmslr.safety import InputError
from mmslr.structures import Timeline
from tests.media.numbered import numbers, picture, write_numbered
from tests.media.poses import ARMS, save_pose, scattered
from tests.media.test_videos import X265, ffmpeg

HARMS = ('cut', 'zero', 'shuffle')
# Each file's codec, options and pixels.
VIDEOS = {
    'h264.mp4': ('libx264', {}, 'yuv420p'),
    'hevc.mp4': ('libx265', X265, 'yuv420p'),
    'h264.mkv': ('libx264', {}, 'yuv420p'),
    'vp8.webm': ('libvpx', {'deadline': 'realtime'}, 'yuv420p'),
    'mjpeg.avi': ('mjpeg', {}, 'yuvj420p'),
    'mpeg2.mxf': ('mpeg2video', {}, 'yuv420p'),
    'h264.flv': ('libx264', {}, 'yuv420p'),
    'vp8.ogv': ('libvpx', {'deadline': 'realtime'}, 'yuv420p'),
    'wmv2.wmv': ('wmv2', {}, 'yuv420p'),
    'plain.gif': ('gif', {}, 'rgb8'),
}


def grainy(number):
    return picture(number) // 2 + np.random.default_rng(number).integers(
        0, 99, (64, 96, 3), np.uint8
    )


def outcomes(path, read, harm, trials=12):
    """What each damaged copy of a file reads as, unless it is refused with the file's name."""
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(trials):
        length = max(len(whole) // 20, 8)
        start = random.integers(len(whole) - length)
        part = np.frombuffer(whole[start : start + length], np.uint8)
        spoiled = bytes(length) if harm == 'zero' else random.permutation(part).tobytes()
        path.write_bytes(whole[:start] + (spoiled + whole[start + length :]) * (harm != 'cut'))
        video_index._index.cache_clear()
        try:
            yield read(path)
        except InputError as error:
            assert path.name in str(error)
    path.write_bytes(whole)


def assert_right_or_refused(path, read, harms=HARMS, trials=12):
    expected = read(path)
    for harm in harms:
        for found in outcomes(path, read, harm, trials):
            np.testing.assert_equal(found, expected, err_msg=harm)


def assert_no_frame_is_lost(path, read):
    """With no checksum, values can change unseen."""
    expected = len(read(path))
    for harm in ('zero', 'shuffle'):
        assert {len(found) for found in outcomes(path, read, harm)} <= {expected}


def frames(path):
    return np.array(list(open_frames(path).stream()))


def keypoints(path):
    found = read_keypoints(path, default_layout='points:xyz')
    return np.array(found.points), str(found.layout), found.timeline.times


@pytest.mark.parametrize('name', VIDEOS)
def test_a_video_of_another_program(tmp_path, name):
    codec, options, pixels = VIDEOS[name]
    path = write_numbered(tmp_path / name, 24, codec, options, pixels=pixels, draw=grainy)
    lengths = [len(found) for found in outcomes(path, frames, 'cut')]
    # These state no length. In the others, only the loss of the last three frames can pass.
    assert name in ('vp8.ogv', 'plain.gif') or min(lengths, default=24) >= 21
    if name == 'wmv2.wmv':  # A hole can pass for the end of a frame.
        assert len(list(outcomes(path, frames, 'zero'))) < 12
    elif name != 'plain.gif':  # There, it passes for the end of the file.
        assert_no_frame_is_lost(path, frames)


def test_a_hole_in_h264_spoils_only_its_own_group_of_pictures(tmp_path):
    path = write_numbered(tmp_path / 'a.mp4', 24, options={'sc_threshold': '0'}, draw=grainy)
    expected, content = frames(path), bytearray(path.read_bytes())
    content[1200:1300] = bytes(100)
    (tmp_path / 'hole.mp4').write_bytes(content)
    source = open_frames(tmp_path / 'hole.mp4')
    np.testing.assert_array_equal(source.read([12, 23]), expected[[12, 23]])
    with pytest.raises(InputError, match='damaged at frame 11'):
        source.read([11])


@pytest.mark.parametrize('name', ['h264.mp4', 'h264.mkv', 'vp8.webm', 'mpeg2.mxf'])
def test_a_spoiled_first_keyframe_does_not_pass_for_a_later_start(tmp_path, name):
    path = write_numbered(tmp_path / name, 24, *VIDEOS[name][:2])
    with av.open(str(path)) as container:
        packet = bytes(next(container.demux(video=0)))
    path.write_bytes(path.read_bytes().replace(packet, bytes(len(packet)), 1))
    with pytest.raises(InputError, match='first frames cannot be decoded'):
        open_frames(path)


def test_a_video_that_mmslr_wrote_can_be_tagged(tmp_path):
    write_video(tmp_path / 'a.mp4', map(picture, range(12)), 25)
    ffmpeg('-i', tmp_path / 'a.mp4', '-c', 'copy', '-metadata', 'title=A', tmp_path / 'b.mp4')
    assert numbers(frames(tmp_path / 'b.mp4')) == list(range(12))


def test_a_video_that_mmslr_wrote(tmp_path):
    write_video(tmp_path / 'a.mp4', map(grainy, range(12)), 25)
    assert_right_or_refused(tmp_path / 'a.mp4', frames, trials=30)


def test_keypoints_that_mmslr_wrote(tmp_path):
    write_keypoints(tmp_path / 'a.npy', scattered(4, 5, 3), 'points5:xyc', Timeline.regular(4, 8))
    assert_right_or_refused(tmp_path / 'a.npy', keypoints, trials=60)


@pytest.mark.parametrize('name', ['a.npy', '0.1.pose', '0.2.pose'])
def test_keypoints_of_another_program(tmp_path, name):
    path, points = tmp_path / name, scattered(9, 4, 3)
    if name == 'a.npy':
        np.save(path, points)
    else:
        save_pose(path, ARMS, points, version=float(name[:3]))
    assert_right_or_refused(path, keypoints, ['cut'], trials=60)
    assert_no_frame_is_lost(path, lambda path: keypoints(path)[0])


def test_a_pose_file_that_is_cut_by_whole_frames_is_refused(tmp_path):
    path = save_pose(tmp_path / 'a.pose', ARMS, scattered(9, 4, 3), version=0.1)
    path.write_bytes(path.read_bytes()[: -4 * 4 * 3])
    with pytest.raises(InputError, match='truncated'):
        read_keypoints(path)


def test_a_frame_of_openpose(tmp_path):
    person = {'pose_keypoints_2d': scattered(75).round(2).tolist()}
    (tmp_path / '0.json').write_text(json.dumps({'people': [person]}))
    assert_right_or_refused(tmp_path / '0.json', lambda _: keypoints(tmp_path), ['cut', 'zero'])


@pytest.mark.parametrize('suffix', ['png', 'jpg', 'webp', 'bmp', 'tiff'])
def test_a_picture(tmp_path, suffix):
    path = tmp_path / f'0.{suffix}'
    Image.fromarray(grainy(0)).save(path)
    harms = HARMS if suffix == 'png' else ['cut']
    assert_right_or_refused(path, lambda _: frames(tmp_path), harms, trials=40)
    assert_no_frame_is_lost(path, lambda _: frames(tmp_path))


def test_a_stored_index_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    monkeypatch.setattr(video_index, '_LARGE_FILE_BYTES', 0)
    video = write_numbered(tmp_path / 'a.mp4', 30)
    open_frames(video)
    [stored] = tmp_path.rglob('video_indices/*')
    for harm in HARMS:
        found = outcomes(stored, lambda _: numbers(open_frames(video).read([29, 3])), harm, 20)
        assert list(found) == [[29, 3]] * 20
