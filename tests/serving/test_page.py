"""The page, as a user meets it. Each step waits for its result, and none for a time."""

import subprocess
from dataclasses import replace
from shutil import which

import pympi
import pysubs2
import pytest

from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.media import frames, write_video
from mmslr.serving.limits import Limits
from tests.inference.colours import FPS, TIMED, film
from tests.serving.clients import serving, wait_until
from tests.serving.tab import open_tab
from tests.visualization.browser import CHROMIUM

pytestmark = pytest.mark.skipif(not CHROMIUM, reason='needs chromium')


@pytest.fixture
def tab(tmp_path):
    with open_tab(tmp_path) as tab:
        yield tab


def test_a_trained_model_behind_a_token(tab, checkpoint, sentence, tmp_path, monkeypatch):
    monkeypatch.setenv('MMSLR_TOKEN', token := 'a-token-of-my-own')
    tab.film(film('R', shape=(240, 320)), FPS)
    with serving(checkpoint) as server:
        tab.open(server.origin)
        tab.wait_for_text('#notices', 'needs its token')
        tab.open(f'{server.origin}/#token={token}')
        tab.wait_for_text('#model', '3 signs, continuous')
        assert token not in tab.run('location.href')

        tab.allow_camera('denied')
        tab.press('#start-camera')
        tab.wait_for_text('#notices', 'The camera was refused')
        tab.check_layout('refused')
        tab.allow_camera()
        tab.press('#start-camera')
        tab.wait_for_text('#captions', 'RED')
        assert tab.texts('#in-view li')[0] == 'Signer not in view'
        tab.wait_for_text('#cue', 'Nobody in view')
        tab.check_layout('nobody')

        tab.press('#show-video')
        (tmp_path / 'notes.mp4').write_text('Not a video.')
        tab.drop(tmp_path / 'notes.mp4')
        tab.wait_for_text('#notices', 'notes.mp4 was not read. That is not a whole video')
        tab.choose('#choose', sentence)
        tab.wait_for_text('#video-status', '3 signs found')
        assert tab.texts('#timed bdi') == [gloss for gloss, *_ in TIMED]
        tab.press('#timed li:nth-child(2) button')
        tab.wait_for_text('#player-caption', 'GREEN')
        assert tab.run('player.currentTime') == pytest.approx(TIMED[1][1], abs=0.01)
        tab.check_layout('video')
        tab.run('void player.play()')
        tab.wait('player.ended && !document.querySelector("#timed [aria-current=true]")')
        for kind in ('srt', 'vtt'):
            cues = pysubs2.load(tab.save(f'#save-{kind}', f'sentence.{kind}'))
            assert [(cue.text, cue.start / 1000, cue.end / 1000) for cue in cues] == TIMED
    tab.check_conduct(server.origin)


def test_a_recording_is_read_and_saved_for_elan(tab, server, tmp_path):
    tab.film(film('.RR.', shape=(240, 320)), FPS)
    tab.allow_camera()
    tab.open(server.origin)
    tab.run(
        'window.MediaRecorder = class extends MediaRecorder {'
        '  start(...rest) { window.bits = this.videoBitsPerSecond; super.start(...rest); } }'
    )
    tab.press('#record-video')
    tab.wait_for_text('#cue', 'Recording')
    tab.run('window.begun = camera.currentTime')
    tab.wait('camera.currentTime > begun + 2.5')
    tab.press('#record-video')
    tab.wait_for_text('#timed', 'RED')
    assert tab.run('camera.srcObject') is None
    assert 0 < tab.run('bits') / 8 * Limits.video_seconds < Limits.upload_bytes
    webm = tab.save('#save-video', 'recording.webm').rename(tmp_path / 'my & sign.webm')

    tab.drop(webm)
    tab.wait_for_text('#video-status', 'my & sign.webm: ')
    eaf = pympi.Eaf(tab.save('#save-eaf', 'my & sign.eaf'))
    tier = eaf.get_annotation_data_for_tier('mmslr')
    assert tier and [gloss for *_, gloss in tier] == tab.texts('#timed bdi')
    assert eaf.media_descriptors[0]['RELATIVE_MEDIA_URL'] == './my & sign.webm'


@pytest.mark.skipif(not which('ffmpeg'), reason='needs ffmpeg')
def test_a_late_clock_has_captions_and_an_unplayable_video_says_so(tab, server, sentence, tmp_path):
    def convert(name, flags):
        command = ['ffmpeg', '-v', 'error', '-i', sentence, *flags.split(), tmp_path / name]
        subprocess.run(command, check=True, capture_output=True)
        tab.drop(tmp_path / name)
        tab.wait_for_text('#video-status', f'{name}: 3 signs found')

    tab.open(server.origin)
    convert('late.mp4', '-c copy -output_ts_offset 5')
    tab.wait('player.readyState')
    tab.press('#timed li:nth-child(2) button')
    tab.wait_for_text('#player-caption', 'GREEN')
    assert tab.run('player.currentTime') == pytest.approx(5 + TIMED[1][1], abs=0.05)

    convert('hevc.mp4', '-f lavfi -i sine=d=1 -c:v libx265 -tag:v hvc1')
    tab.wait('player.videoWidth || player.hidden')
    assert tab.run('player.videoWidth') or 'HEVC' in tab.text('#player-cover')


def test_a_video_shows_progress_and_is_cancelled(tab, server, tmp_path, monkeypatch):
    write_video(tmp_path / 'long.mp4', film('.RGB' * 20), FPS)
    decoded, check_stop = [], frames.check_stop

    def stall_near_the_end():
        decoded.append(1)
        if len(decoded) == len(film('.RGB' * 19)):
            wait_until(check_stop)

    monkeypatch.setattr(frames, 'check_stop', stall_near_the_end)
    tab.open(server.origin)
    tab.drop(tmp_path / 'long.mp4')
    tab.wait('progress.value > 0.3')
    tab.check_layout('progress')
    tab.press('#cancel')
    tab.wait_for_text('#video-status', 'cancelled')
    server.wait_for_use(uploads=0)
    tab.press('#read-again')
    tab.wait_for_text('#video-status', 'signs found')


def test_the_page_follows_a_server_that_comes_back_with_another_model(
    tab, checkpoint, sentence, tmp_path
):
    long_gloss = 'A-GLOSS-THAT-IS-FAR-TOO-LONG-FOR-THE-SCREEN-OF-ANY-PHONE'
    other = read_checkpoint(checkpoint)
    other.spec = replace(other.spec, glosses=[f'{long_gloss}-{g}' for g in other.spec.glosses])
    write_checkpoint(tmp_path / 'other.pth', other)
    tab.film(film('.RR.GG.', shape=(240, 320)), FPS)
    tab.allow_camera()
    with serving(checkpoint) as server:
        tab.open(server.origin)
        tab.drop(sentence)
        tab.wait_for_text('#timed', 'RED')
        tab.press('#show-live')
        tab.press('#start-camera')
        tab.wait_for_text('#transcript', 'RED')
    tab.wait_for_text('#notices', 'The connection to the server is lost')
    with serving(tmp_path / 'other.pth', port=server.port) as server:
        tab.wait_for_text('#settled', long_gloss)
        assert tab.text('#notices') == '' and 'RED' not in tab.texts('#transcript bdi')
        tab.check_layout('long')

        # A hidden tab gives up the camera, and its place on the server.
        hide = 'Object.defineProperty(document, "hidden", {value: %s, configurable: true});'
        hide += 'document.dispatchEvent(new Event("visibilitychange"))'
        tab.run(hide % 'true')
        server.wait_for_use(sessions=0)
        assert tab.run('camera.srcObject') is None
        tab.run(hide % 'false')
        tab.wait('camera.srcObject')
        server.wait_for_use(sessions=1)

        tab.press('#show-video')
        assert 'model has changed' in tab.text('#video-status') and tab.texts('#timed bdi') == []


def test_a_refused_websocket_is_named(tab, checkpoint, monkeypatch):
    async def refuse(socket, *_):
        await socket.close()

    monkeypatch.setattr('mmslr.serving.app.run_session', refuse)
    tab.film(film('R', shape=(240, 320)), FPS)
    tab.allow_camera()
    with serving(checkpoint) as server:
        tab.open(server.origin)
        tab.press('#start-camera')
        tab.wait_for_text('#notices', 'the WebSocket /live is refused')
        monkeypatch.undo()
        tab.wait_for_text('#captions', 'RED')
        assert tab.text('#notices') == ''
