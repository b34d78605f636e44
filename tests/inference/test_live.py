"""Live recognition, mostly with the model that reads colours, whose right answers are known."""

import gc
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
import torch

from mmslr.apis import GlossStream, LiveFrames, init_recognizer
from mmslr.cli.main import main
from mmslr.decoding.alignment import Settler, Spike
from mmslr.media import live, open_frames
from mmslr.media.live import source_name
from mmslr.recognition.live_readers import GrowingLayer, SentenceReader
from mmslr.safety import InputError
from mmslr.structures import Vocabulary
from mmslr.structures.glosses import StepMap
from tests.inference.colours import FPS, SENTENCE, TIMED, film, timed, video

NAMES = [gloss for gloss, *_ in TIMED]


def pushed(stream, frames, times=None):
    """Every update, the last being that of ``finish``."""
    times = np.arange(len(frames)) / FPS if times is None else times
    return [*map(stream.push, frames, times), stream.finish()]


def settled(updates):
    return [gloss for update in updates for gloss in update.settled]


def as_stream(script=SENTENCE):
    """The bytes of a format that needs no seeking."""
    reading, writing = os.pipe()
    with av.open(f'pipe:{writing}', 'w', 'matroska') as sink:
        stream = sink.add_stream('mpeg4', FPS, {'qscale': '2'}, width=32, height=24)
        for picture in film(script):
            sink.mux(stream.encode(av.VideoFrame.from_ndarray(picture, 'rgb24')))
        sink.mux(stream.encode())
    os.close(writing)
    with open(reading, 'rb') as pipe:
        return pipe.read()


@pytest.fixture
def patient(monkeypatch):
    """No frame is dropped, however busy the machine is."""
    monkeypatch.setattr('mmslr.media.live._BACKLOG', 1000)


def test_a_gloss_is_guessed_first_and_settled_within_a_second_of_its_colour(model):
    updates = pushed(GlossStream(model), film(SENTENCE + '.' * 8))
    assert timed(settled(updates)) == TIMED
    moments = [update.time for update in updates for _ in update.settled]
    colour_ends = 0.16 * np.array([4, 11, 13])
    assert ((moments > colour_ends) & (moments < colour_ends + 1)).all()
    guessed = next(update for update in updates if update.tentative)
    assert guessed.tentative[0].gloss == 'RED' and guessed.time < moments[0]


def test_a_stream_far_longer_than_its_window_gives_what_the_file_does(model):
    script = ''.join(np.random.default_rng(0).choice(['RR', 'GGG', 'B', '.', '....'], 90))
    offline = model(film(script), fps=FPS).pred_glosses
    live = settled(pushed(GlossStream(model), film(script)))
    assert len(offline) > 30 and tuple(gloss.gloss for gloss in live) == offline
    assert all(one.end <= later.start for one, later in zip(live, live[1:], strict=False))


def test_a_faster_source_is_thinned_and_a_slower_one_is_said_to_skip(model):
    stream = GlossStream(model)
    fast = pushed(stream, film(SENTENCE, 12), np.arange(16 * 12) / 75)
    assert timed(settled(fast)) == TIMED and not any(update.skipped for update in fast)
    slow = pushed(GlossStream(model), film(SENTENCE, 2), np.arange(32) / 12.5)
    assert [gloss.gloss for gloss in settled(slow)] == NAMES
    assert sum(update.skipped for update in slow) == 31


def test_times_stay_true_after_a_long_gap_and_a_change_of_size(model):
    frames = [*film('.RR.'), *film('.BB.'), *film('.GG.', shape=(48, 40))]
    times = np.r_[0:16, 25_000:25_032] / FPS
    found = settled(pushed(GlossStream(model), frames, times))
    assert [(g.gloss, round((g.start + g.end) / 2, 2)) for g in found] == [
        ('RED', 0.32),
        ('BLUE', 1000.32),
        ('GREEN', 1000.96),
    ]


@pytest.mark.parametrize(
    'frame, seconds, message',
    [
        (np.zeros((24, 32, 3)), 0.81, 'uint8'),
        (np.zeros((24, 32), np.uint8), 0.81, 'height × width × 3'),
        (film('.')[0], 0.5, 'after 0.76'),
        (film('.')[0], float('nan'), 'in seconds'),
    ],
)
def test_a_refused_frame_loses_nothing(model, frame, seconds, message):
    stream, frames = GlossStream(model), film(SENTENCE)
    updates = [stream.push(frames[n], n / FPS) for n in range(20)]
    with pytest.raises(InputError, match=message):
        stream.push(frame, seconds)
    updates += pushed(stream, frames[20:], np.arange(20, 64) / FPS)
    assert timed(settled(updates)) == TIMED


def test_memory_does_not_grow(model):
    stream, frames, held = GlossStream(model), film(SENTENCE), []
    tracemalloc.start()
    try:
        for turn in range(12):
            for number, frame in enumerate(frames):
                stream.push(frame, (turn * len(frames) + number) / FPS)
            if turn in (5, 11):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < frames.nbytes / 2


def test_within_one_window_any_model_ends_on_the_guess_that_the_file_gives(random_checkpoint):
    model, random = init_recognizer(random_checkpoint, device='cpu'), np.random.default_rng(0)
    if model.columns == ['pose']:
        frames = random.random((7, 42, 3), np.float32)
    else:
        frames = random.integers(0, 256, (7, 40, 40, 3), np.uint8)
    live = settled(pushed(GlossStream(model), frames))
    assert [gloss.gloss for gloss in live] == list(model(frames, fps=FPS).pred_glosses)


@pytest.mark.parametrize('reach', [0, 1, 3])
def test_a_growing_layer_gives_what_the_whole_layer_does(reach):
    def blur(x):
        return torch.conv1d(x[None, None], torch.ones(1, 1, 2 * reach + 1), padding=reach)[0, 0]

    random, signal_ = np.random.default_rng(reach), torch.randn(60)
    layer, final, done = GrowingLayer(blur, reach), [], 0
    for stop in range(5, 61, 5):
        count = int(random.integers(0, stop - done + 1))
        frames, made = layer(signal_[done:stop], count)
        torch.testing.assert_close(torch.cat([*final, frames]), blur(signal_[:stop]))
        final, done = [*final, frames[:made]], done + count


def test_a_spike_that_drifts_is_settled_once_and_one_that_flickers_never():
    def spike(label, first):
        return Spike(label, first, first + 1, 1.0)

    settler = Settler(wait=2, drift=2)
    readings = [
        [spike(1, 3)],
        [spike(1, 3), spike(2, 5)],
        [spike(1, 4)],
        [spike(1, 4), spike(1, 9)],
    ]
    found = [
        settler.update(spikes, now)[0] for spikes, now in zip(readings, (5, 7, 9, 11), strict=True)
    ]
    assert found == [[], [spike(1, 3)], [], []]
    assert settler.update(readings[-1], 13) == ([spike(1, 9)], [])


@contextmanager
def sending(pieces):
    """A port on loopback whose first client gets these bytes."""

    def send():
        with listener.accept()[0] as connection, suppress(ConnectionError):
            for piece in pieces:
                connection.sendall(piece)

    with socket.create_server(('127.0.0.1', 0)) as listener:
        threading.Thread(target=send, daemon=True).start()
        yield listener.getsockname()[1]


def test_bare_pictures_are_timed_as_they_come(monkeypatch):
    shot = cv2.imencode('.jpg', film('R')[0])[1].tobytes()
    part = b'--a\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n' % (
        len(shot),
        shot,
    )
    clock = SimpleNamespace(monotonic=partial(next, itertools.count(step=0.5)))
    monkeypatch.setattr(live, 'time', clock)
    with sending([part] * 5) as port:
        assert (
            np.diff([t for t, _ in live._stream(f'tcp://127.0.0.1:{port}', None)]).tolist()
            == [0.5] * 4
        )
    with sending([part] * 5) as port:
        assert [t for t, _ in live._stream(f'tcp://127.0.0.1:{port}', 4)] == [0, 0.25, 0.5, 0.75, 1]
    clock.monotonic = lambda: 0
    for count in (20, 200):
        with sending([part] * count) as port, pytest.raises(InputError, match='--fps'):
            list(live._stream(f'tcp://127.0.0.1:{port}', None))


def test_rtsp_asks_for_tcp_and_then_for_udp():
    description = 'v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:a\r\n'
    transports = []

    def camera():
        """It refuses every transport."""
        with listener.accept()[0] as link, link.makefile('r') as lines:
            while request := ''.join(itertools.takewhile(str.strip, lines)):
                asked = re.findall(r'Transport: RTP/AVP/(\w+)', request)
                transports.extend(asked)
                body = description * request.startswith('DESCRIBE')
                number = re.search(r'CSeq: \d+', request)[0]
                head = (
                    f'RTSP/1.0 {461 if asked else 200} X\r\n{number}\r\nContent-Length: {len(body)}'
                )
                link.sendall(f'{head}\r\n\r\n{body}'.encode())

    with socket.create_server(('127.0.0.1', 0)) as listener:
        threading.Thread(target=camera, daemon=True).start()
        with pytest.raises(InputError, match='cannot be read') as refusal:
            list(LiveFrames(f'rtsp://127.0.0.1:{listener.getsockname()[1]}/a?pwd=secret', FPS))
    assert transports[:2] == ['TCP', 'UDP']
    assert 'secret' not in str(refusal.value) and refusal.value.__suppress_context__


def test_a_closed_terminal_keeps_what_came(checkpoint, tmp_path):
    patience = 'import mmslr.media.live as l, mmslr.cli.main as m; l._BACKLOG = 999; exit(m.main())'
    command = [sys.executable, '-c', patience, 'recognize', checkpoint, '--live', '-']
    screen, terminal = os.openpty()
    pipes = {'stdin': subprocess.PIPE, 'stdout': terminal, 'stderr': terminal}
    with subprocess.Popen([*command, '--out', tmp_path / 'a.json'], **pipes) as process:
        os.close(terminal)
        process.stdin.write(as_stream(SENTENCE + '.' * 40))
        process.stdin.flush()
        shown = b''
        while shown.count(b'GREEN\t') < 2:
            shown += os.read(screen, 4096)
        os.close(screen)
        for _ in range(2):
            process.send_signal(signal.SIGHUP)
        process.wait(60)
    assert timed(json.loads((tmp_path / 'a.json').read_text())[0]['glosses']) == TIMED


@pytest.mark.parametrize('is_file', [False, True])
def test_a_slow_reader_loses_old_frames_of_a_stream_and_none_of_a_file(tmp_path, is_file):
    (tmp_path / 'a.mkv').write_bytes(as_stream('.' * 6))
    with sending([(tmp_path / 'a.mkv').read_bytes()]) as port:
        frames = LiveFrames(str(tmp_path / 'a.mkv') if is_file else f'tcp://127.0.0.1:{port}', FPS)
        times = []
        for _, seconds in frames:
            times.append(seconds)
            time.sleep(1.2 if len(times) == 1 else 0)
    assert (frames.dropped == 0) == is_file and len(times) + frames.dropped == 24
    assert times == sorted(times) and times[-1] == pytest.approx(23 / FPS)


def test_a_stream_on_loopback_gives_a_line_for_each_gloss_and_every_file(
    checkpoint, tmp_path, capsys, patient
):
    def send(listener):
        with listener, listener.accept()[0] as connection:
            connection.sendall(as_stream())

    listener = socket.create_server(('127.0.0.1', 0))
    address = f'tcp://127.0.0.1:{listener.getsockname()[1]}'
    threading.Thread(target=send, args=[listener], daemon=True).start()
    outs = [f'--out={tmp_path}/a.{suffix}' for suffix in ('json', 'csv', 'vtt', 'eaf', 'mp4')]
    assert main(['recognize', str(checkpoint), '--live', address, '--json', *outs]) == 0
    assert timed(map(json.loads, capsys.readouterr().out.splitlines())) == TIMED
    [record] = json.loads((tmp_path / 'a.json').read_text())
    assert record['video'] == address and timed(record['glosses']) == TIMED
    for suffix, gloss in (('csv', 'GREEN'), ('vtt', 'GREEN'), ('eaf', '>GREEN<')):
        assert (tmp_path / f'a.{suffix}').read_text().count(gloss) == 2
    saved = open_frames(tmp_path / 'a.mp4')
    assert len(saved.timeline) == 64
    assert saved.read([10, 36])[:, 100, 100].argmax(axis=1).tolist() == [0, 1]


def test_a_span_and_a_box_choose_what_is_seen(checkpoint, tmp_path, capsys, patient):
    from mmslr.media import write_video

    write_video(tmp_path / 'a.mp4', np.dstack([film('B' * 16), film(SENTENCE)]), FPS)
    flags = ['--box', '32', '0', '32', '24', '--start', '0.96', '--end', '1.9']
    assert main(['recognize', str(checkpoint), '--live', str(tmp_path / 'a.mp4'), *flags]) == 0
    [line] = capsys.readouterr().out.splitlines()
    assert line.split('\t')[0] == 'GREEN' and float(line.split('\t')[2]) == pytest.approx(1.04)


def test_ctrl_c_keeps_what_came_through_standard_input(checkpoint, tmp_path):
    # The stream stays open, and its last frames say nothing new however many are skipped.
    patience = 'import mmslr.media.live as l, mmslr.cli.main as m; l._BACKLOG = 999; exit(m.main())'
    command = [sys.executable, '-c', patience, 'recognize', checkpoint, '--live', '-']
    pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
    with subprocess.Popen([*command, '--out', tmp_path / 'a.json'], **pipes) as process:
        process.stdin.write(as_stream(SENTENCE + '.' * 40))
        process.stdin.flush()
        printed = [process.stdout.readline().split()[0].decode() for _ in NAMES]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert printed == NAMES
    assert timed(json.loads((tmp_path / 'a.json').read_text())[0]['glosses']) == TIMED


def test_a_camera_that_stops_is_reported_and_what_it_saw_is_kept(
    checkpoint, tmp_path, capsys, monkeypatch, patient
):
    class Camera:
        def __init__(self, number):
            # macOS can ask for permission only from there.
            assert threading.current_thread() is threading.main_thread()
            self.shots = iter(film('R' * 3)[..., ::-1].copy() if number == 1 else [])

        def read(self):
            time.sleep(1 / FPS)
            shot = next(self.shots, None)
            return shot is not None, shot

        def release(self):
            pass

    monkeypatch.setattr(cv2, 'VideoCapture', Camera)
    command = ['recognize', str(checkpoint), '--out', str(tmp_path / 'a.csv'), '--live']
    assert main([*command, '0']) == 2
    assert 'Camera 0 gives no picture' in capsys.readouterr().err
    assert not (tmp_path / 'a.csv').exists()
    assert main([*command, '1']) == 2
    assert 'Camera 1 has stopped' in capsys.readouterr().err
    assert 'camera 1,RED,' in (tmp_path / 'a.csv').read_text()


@pytest.mark.parametrize(
    'flags, message',
    [
        ([], 'Name a video'),
        (['a.mp4', '--live', '0'], 'one or the other'),
        (['--live', '0', '--glosses', 'RED'], '--glosses is for files'),
        (['--live', '0', '--out', 'a.npz'], 'keeps no features'),
        (['--live', 'missing.ts'], 'cannot be read'),
        (['--live', 'notes.txt'], 'notes.txt: '),
        (['--live', 'a.mp4', '--out', 'a.mp4'], 'a.mp4'),
    ],
)
def test_a_mistake_gets_one_message(checkpoint, flags, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = video(tmp_path / 'a.mp4').read_bytes()
    (tmp_path / 'notes.txt').write_text('not a video\n' * 100)
    assert main(['recognize', str(checkpoint), *flags]) == 2
    assert message in capsys.readouterr().err and (tmp_path / 'a.mp4').read_bytes() == before


@pytest.mark.parametrize(
    ('address', 'name'),
    [
        ('rtsp://me:p@ss@127.0.0.1/door', 'rtsp://127.0.0.1'),
        ('http://camera:81/video.cgi?user=me&pwd=secret', 'http://camera:81'),
        ('rtsp://[::1]:554/user=me_password=secret.sdp', 'rtsp://[::1]:554'),
        ('rtsp://me:12/34@camera/door', 'rtsp://'),
        ('http://camera/video?pwd=se@cret', 'http://'),
        ('camera/video?pwd=secret', 'the address'),
        ('rtsp//me:secret@camera', 'the address'),
    ],
)
def test_a_password_is_in_no_result(address, name, checkpoint, capsys):
    assert source_name(address) == name
    assert main(['recognize', str(checkpoint), address]) == 2
    assert capsys.readouterr().err.startswith(f'mmslr: error: {name} is a stream')


def test_a_gloss_whose_span_a_settled_one_has_taken_still_lasts_a_frame():
    reader = SimpleNamespace(_origin=0, _settled_until=1.0, _recent=SimpleNamespace(rate=10))
    network = SimpleNamespace(step_map=StepMap(stride=2, margin=2))
    reader._model = SimpleNamespace(network=network, vocabulary=Vocabulary(['A', 'B']))
    spikes = [Spike(1, 3, 4, 0.9), Spike(2, 6, 7, 0.8)]
    glosses = SentenceReader._timed(reader, spikes, frames=20)
    assert timed(gloss.rounded()._asdict() for gloss in glosses) == [('A', 1, 1.1), ('B', 1.1, 1.6)]
