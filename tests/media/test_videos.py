import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import Image

from mmslr.media import open_frames, video_index, write_video
from mmslr.safety import InputError
from tests.media.numbered import numbers, picture, write_numbered

FRAMES = 150
B_FRAMES = {'bf': '2', 'sc_threshold': '1000000000'}
OPEN_GOP = {'x264-params': 'open-gop=1:b-adapt=0:bframes=4:scenecut=0'}
X265 = {'preset': 'ultrafast', 'x265-params': 'log-level=none:pools=none:frame-threads=1'}
# Each file's codec, options and pixels, and whether decord is exact on it.
FORMATS = {
    'h264.mp4': ('libx264', {'sc_threshold': '0'}, 'yuv420p', True),
    'vp9.webm': ('libvpx-vp9', {'deadline': 'realtime', 'cpu-used': '8'}, 'yuv420p', True),
    'mjpeg.avi': ('mjpeg', {}, 'yuvj420p', True),
    'prores.mov': ('prores', {}, 'yuv422p10le', True),
    'mpeg1.mpg': ('mpeg1video', B_FRAMES, 'yuv420p', False),
    'mpeg2.mpg': ('mpeg2video', B_FRAMES, 'yuv420p', False),
    'mpeg2.vob': ('mpeg2video', B_FRAMES, 'yuv420p', False),
    'hevc.mp4': ('libx265', X265, 'yuv420p', False),
    'open-gop.mp4': ('libx264', OPEN_GOP, 'yuv420p', False),
    'h264.ts': ('libx264', {}, 'yuv420p', False),
    'h264.mkv': ('libx264', {}, 'yuv420p', False),
    'b-frames.avi': ('mpeg4', B_FRAMES, 'yuv420p', False),
    'refreshed.mkv': ('libx264', {'x264-params': 'intra-refresh=1'}, 'yuv420p', False),
    'av1.mp4': ('libsvtav1', {'preset': '12', 'svtav1-params': 'lp=1'}, 'yuv420p', False),
}


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp('videos')

    def video(name):
        codec, options, pixels, _ = FORMATS[name]
        if not (folder / name).exists():
            # As root, SVT-AV1 gives its caller real-time priority, which ends with this thread.
            with ThreadPoolExecutor(1) as thread:
                arguments = folder / name, FRAMES, codec, options
                thread.submit(write_numbered, *arguments, pixels=pixels).result()
            assert os.sched_getscheduler(0) == os.SCHED_OTHER
        return folder / name

    return video


def assert_exact(source, shown):
    assert numbers(source.stream()) == shown
    random = np.random.default_rng(0)
    for count in (1, 1, 1, 2, 2, 8):
        indices = random.integers(len(shown), size=count)
        assert numbers(source.read(indices)) == [shown[index] for index in indices]
    # Around a keyframe, where the frames before it may lean on the ones after.
    for index in (*range(70, 75), len(shown) - 1):
        assert numbers(source.read([index])) == [shown[index]]


def ffmpeg(*arguments):
    subprocess.run(['ffmpeg', '-v', 'error', '-nostdin', *map(str, arguments)], check=True)


@pytest.mark.parametrize('name', FORMATS)
def test_pyav_gives_the_right_frames_in_any_format(videos, name):
    source = open_frames(videos(name))
    assert source.timeline.fps == 25
    assert source.timeline.times == pytest.approx(np.arange(FRAMES) / 25, abs=1e-3)
    assert_exact(source, list(range(FRAMES)))


@pytest.mark.parametrize('name', FORMATS)
def test_decord_is_exact_or_refuses(videos, name):
    if FORMATS[name][3]:
        assert_exact(open_frames(videos(name), 'decord'), list(range(FRAMES)))
    else:
        with pytest.raises(InputError, match='decord may misread'):
            open_frames(videos(name), 'decord')


def test_a_video_trimmed_without_re_encoding_starts_at_the_cut(videos, tmp_path):
    ffmpeg('-ss', 0.68, '-i', videos('h264.mp4'), '-c', 'copy', tmp_path / 'a.mp4')
    assert_exact(open_frames(tmp_path / 'a.mp4'), list(range(17, FRAMES)))
    with pytest.raises(InputError, match='trimmed'):
        open_frames(tmp_path / 'a.mp4', 'decord')


@pytest.mark.parametrize('reader', ['pyav', 'decord'])
@pytest.mark.parametrize('turns', [1, 2, 3])
def test_phone_rotation_comes_out_upright(tmp_path, reader, turns):
    path = write_numbered(
        tmp_path / 'a.mp4',
        10,
        draw=lambda number: np.rot90(picture(number), -turns),
        prepare=lambda stream: stream.set_display_rotation(90 * turns),
    )
    frames = open_frames(path, reader).read([7, 2])
    assert frames.shape == (2, 64, 96, 3) and numbers(frames) == [7, 2]
    if reader == 'pyav':
        ffmpeg('-i', path, '-frames:v', 1, tmp_path / 'shown.png')
        shown = np.asarray(Image.open(tmp_path / 'shown.png'), int)
        assert np.abs(open_frames(path).read([0])[0] - shown).mean() < 3


def test_wide_pixels_become_square(tmp_path):
    path = write_numbered(tmp_path / 'a.mp4', 5, options={'x264-params': 'sar=2/1'})
    assert open_frames(path).read([0]).shape == (1, 64, 192, 3)


def test_a_variable_rate_is_resampled_by_time(tmp_path):
    source = open_frames(write_numbered(tmp_path / 'a.mkv', ticks=[50, 51, 52, 55, 56, 59, 60]))
    frames = source.read(source.timeline.select(end=0.4, fps=25))
    assert numbers(frames) == [0, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_repeated_timestamp_costs_no_time(tmp_path):
    """As a browser records: by the millisecond, and with no stated rate."""
    times = np.cumsum(np.random.default_rng(0).integers(25, 42, 40))
    write_numbered(tmp_path / 'a.webm', codec='libvpx', rate=1000, ticks=times)
    with av.open(str(tmp_path / 'a.webm')) as old, av.open(str(tmp_path / 'b.webm'), 'w') as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in filter(lambda packet: packet.size, old.demux()):
            if packet.pts == times[20]:
                packet.pts = packet.dts = int(times[19])
            packet.stream = stream
            new.mux(packet)
    source = open_frames(tmp_path / 'b.webm')
    assert numbers(source.stream()) == list(range(40))
    expected = np.where(np.arange(40) == 20, (times[19] + times[21]) / 2, times) - times[0]
    assert source.timeline.times == pytest.approx(expected / 1000)


@pytest.mark.parametrize('name', ['a.mov', 'a.mkv'])
def test_times_are_a_players_where_the_picture_starts_after_the_sound(videos, tmp_path, name):
    inputs = ('-itsoffset', 0.4, '-i', videos('h264.mp4'), '-f', 'lavfi', '-i', 'sine=d=1')
    ffmpeg(*inputs, '-c:v', 'copy', '-c:a', 'pcm_s16le', tmp_path / name)
    source = open_frames(tmp_path / name)
    assert numbers(source.read(source.timeline.select(1, 1.1, 25))) == [15, 16, 17]
    assert source.timeline.select(fps=25).tolist() == list(range(FRAMES))
    assert source.timeline.span(None, None) == pytest.approx((0.4, 6.4))


def test_hdr_has_the_colours_of_an_ordinary_video(tmp_path):
    """BT.2408 puts white at 75% of HLG's range. Grey 128 is 19% of its light, at 44.6%."""
    with av.open(str(tmp_path / 'a.mkv'), 'w') as container:
        stream = container.add_stream('ffv1', 25, width=16, height=16, pix_fmt='yuv420p')
        codec = stream.codec_context
        codec.color_trc, codec.color_primaries, codec.colorspace, codec.color_range = 18, 9, 9, 1
        for signal in (0.75, 0.446):
            planes = np.full((24, 16), 128, np.uint8)
            planes[:16] = round(16 + 219 * signal)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, 'yuv420p')))
        container.mux(stream.encode())
    found = open_frames(tmp_path / 'a.mkv').read([0, 1])[:, 8, 8]
    assert found == pytest.approx(np.array([[255] * 3, [128] * 3]), abs=8)


@pytest.mark.parametrize('name', ['a.mp4', 'a.mkv'])
def test_a_video_cut_between_keyframes_starts_at_the_next(videos, tmp_path, name):
    ffmpeg('-i', videos('h264.mp4'), '-ss', 0.68, '-c', 'copy', '-copyinkf', tmp_path / name)
    assert_exact(open_frames(tmp_path / name), list(range(24, FRAMES)))


def test_a_trimmed_stream_that_is_refreshed_in_stripes_starts_once_it_is_whole(videos, tmp_path):
    ffmpeg('-ss', 1.1, '-i', videos('refreshed.mkv'), '-c', 'copy', tmp_path / 'a.mkv')
    shown = numbers(open_frames(tmp_path / 'a.mkv').stream())
    assert shown[0] < 50 and shown == list(range(shown[0], FRAMES))


def test_an_mxf_file_trimmed_within_a_group_of_pictures_is_whole(tmp_path):
    whole = write_numbered(tmp_path / 'whole.mxf', 40, 'mpeg2video', B_FRAMES)
    ffmpeg('-i', whole, '-t', 1.3, '-c', 'copy', tmp_path / 'a.mxf')
    assert numbers(open_frames(tmp_path / 'a.mxf').stream())[:32] == list(range(32))


def test_a_browsers_recordings_can_be_joined(tmp_path):
    part = write_numbered(tmp_path / 'part.webm', 20, 'libvpx', muxer={'live': '1'})
    (tmp_path / 'a.webm').write_bytes(2 * part.read_bytes())
    assert numbers(open_frames(tmp_path / 'a.webm').stream()) == 2 * list(range(20))


def test_joined_files_are_read_through(videos, tmp_path):
    (tmp_path / 'a.ts').write_bytes(2 * videos('h264.ts').read_bytes())
    assert_exact(open_frames(tmp_path / 'a.ts'), 2 * list(range(FRAMES)))


@pytest.mark.parametrize('name', ['h264.mp4', 'vp9.webm', 'h264.mkv', 'mjpeg.avi'])
def test_a_cut_off_file_is_refused(videos, tmp_path, name):
    whole = videos(name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 3 // 5 + 1])
    with pytest.raises(InputError, match='truncated|not a readable video'):
        open_frames(tmp_path / name)


def test_a_long_recordings_index_is_kept_on_disk(videos, tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    monkeypatch.setattr(video_index, '_LARGE_FILE_BYTES', 0)
    for _ in range(2):
        video_index._index.cache_clear()
        assert numbers(open_frames(videos('mpeg2.mpg')).read([140, 3])) == [140, 3]
        monkeypatch.setattr(video_index, 'index_video', None)


@pytest.mark.parametrize('reader', ['pyav', 'decord'])
@pytest.mark.parametrize('size', [(96, 64), (97, 63)])
def test_written_videos_suit_both_readers(tmp_path, reader, size):
    write_video(tmp_path / 'a.mp4', (picture(n, *size) for n in range(20)), 29.97)
    source = open_frames(tmp_path / 'a.mp4', reader)
    assert numbers(source.stream()) == list(range(20))
    assert source.timeline.fps == pytest.approx(29.97, abs=1e-3)


def test_a_folder_is_read_in_natural_order_then_cropped_and_resized(tmp_path):
    for number in range(12):
        Image.fromarray(picture(number)).save(tmp_path / f'frame{number}.png')
    (tmp_path / '._frame0.png').touch()
    source = open_frames(tmp_path, fps=30)
    assert numbers(source.stream()) == list(range(12))
    corner = source.read([0], box=(48, 32, 48, 32), size=(8, 6))
    assert corner.shape == (1, 6, 8, 3) and (corner == (0, 0, 200)).all()


def test_16_bit_depth_has_a_fixed_scale(tmp_path):
    Image.fromarray(np.array([[0, 1600, 60000]], np.uint16)).save(tmp_path / '0.png')
    assert open_frames(tmp_path).read([0])[0, 0, :, 0].tolist() == [0, 100, 255]


def test_a_title_in_another_encoding_does_not_matter(tmp_path):
    path = tmp_path / 'titled.avi'
    write_numbered(path, 3, 'mpeg4')
    content = path.read_bytes()
    assert b'Lavf' in content
    path.write_bytes(content.replace(b'Lavf', b'L\xe4vf'))
    assert numbers(open_frames(path).read(np.arange(3))) == [0, 1, 2]
