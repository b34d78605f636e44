"""Safe to leave running. Every file and listener that is aimed at here is the test's own."""

import json
import re
import socket
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path
from shutil import which
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from websockets.exceptions import InvalidStatus

from mmslr.media import write_video
from mmslr.serving.limits import Limits
from tests.inference.colours import FPS, TIMED, film, timed
from tests.serving.clients import LOOPBACK, receive, serving, wait_until
from tests.tiny import ROOT

FOREIGN = 'elsewhere.invalid'


def handshake_status(server, query='', **options):
    try:
        with server.live(query, **options) as live:
            assert receive(live)['type'] == 'ready'
    except InvalidStatus as refusal:
        return refusal.response.status_code
    return 101


@pytest.mark.parametrize('host', [FOREIGN, f'localhost.{FOREIGN}', '192.0.2.1', '0.0.0.0'])
def test_a_foreign_host_header_is_refused(server, host):
    for route in ('/', '/page/main.js', '/health'):
        assert server.ask('GET', route, Host=f'{host}:{server.port}')[0] == 403
    assert handshake_status(server, host=host) == 403


@pytest.mark.parametrize('host', ['localhost', 'LOCALHOST:9000', '[::1]:8000'])
def test_its_own_names_are_served(server, host):
    assert server.ask('GET', '/health', Host=host)[0] == 200


@pytest.mark.parametrize('origin', [f'http://{FOREIGN}', 'null', f'http://{LOOPBACK}:1'])
def test_a_foreign_origin_is_refused(server, sentence, origin):
    assert server.ask('POST', '/recognize', sentence.read_bytes(), Origin=origin)[0] == 403
    assert handshake_status(server, origin=origin) == 403
    assert server.ask('GET', '/page/main.js', Origin=origin)[0] == 200
    assert handshake_status(server, origin=server.origin) == 101


def test_an_origin_can_be_allowed(checkpoint):
    site = 'http://localhost:5173'
    with serving(checkpoint, '--allow-origin', f'{site}/') as server:
        asking = {'Origin': site, 'Access_Control_Request_Method': 'POST'}
        assert server.ask('OPTIONS', '/recognize', **asking)[0] == 200
        assert server.headers['Access-Control-Allow-Origin'] == site
        assert server.ask('GET', '/health', Origin=site, Host=FOREIGN)[0] == 403
        assert server.headers['Access-Control-Allow-Origin'] == site
        assert handshake_status(server, origin=site) == 101
        assert handshake_status(server, origin=f'{site}0') == 403


@pytest.mark.parametrize('own_token', ['', 'a-token-of-my-own'])
def test_another_host_needs_a_token(checkpoint, sentence, own_token, monkeypatch, capsys):
    monkeypatch.setenv('MMSLR_TOKEN', own_token)
    with serving(checkpoint, '--host', '0.0.0.0', '--http') as server:
        server.token = ''
        token = capsys.readouterr().out.strip().partition('#token=')[2]
        assert token == own_token if own_token else len(token) >= 32
        for wrong in ('', 'Bearer ', f'Bearer {token}x', 'Bearer é'):
            assert server.ask('GET', '/health', Authorization=wrong)[0] == 401
        assert server.ask('POST', '/recognize', sentence.read_bytes())[0] == 401
        assert handshake_status(server) == 401
        assert server.ask('GET', '/')[0] == 200

        right = {'Authorization': f'Bearer {token}'}
        assert server.ask('POST', '/recognize', sentence.read_bytes(), **right)[0] == 200
        assert server.ask('GET', '/health', Host='192.0.2.1:8000', **right)[0] == 200
        assert server.ask('GET', '/health', Host=FOREIGN, **right)[0] == 403
        assert handshake_status(server, f'?token={token}') == 101


def test_teaching_needs_a_token_on_loopback_and_opens_the_page_with_it(tmp_path, capsys):
    with serving('--teach', tmp_path / 'signs.pth') as server:
        address = capsys.readouterr().out.strip()
        assert address == server.address and len(server.token) >= 32
        assert server.ask('GET', '/signs')[0] == 200
        server.token = ''
        for request in ('GET /signs', 'DELETE /signs?gloss=A', 'GET /signs/file', 'POST /undo'):
            assert server.ask(*request.split())[0] == 401
        assert handshake_status(server) == 401

        # Any user can read the browser's arguments, but not the file that they name.
        [opened] = wait_until(lambda: server.opened)
        page = Path(url2pathname(urlsplit(opened).path))
        assert 'token' not in opened and f'url={address}"' in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0
    assert not page.exists()
    with serving('--teach', tmp_path / 'signs.pth', '--no-browser') as server:
        assert server.ask('GET', '/signs')[0] == 200
    assert server.opened == []


def test_only_the_files_of_the_page_are_served(server):
    assert server.ask('GET', '/page/main.js')[0] == 200
    assert "default-src 'self'" in server.headers['Content-Security-Policy']
    for route in ('/page/../app.py', '/page/%2e%2e/app.py', '/docs', '/redoc'):
        assert server.ask('GET', route)[0] == 404


def test_no_request_opens_a_path_or_an_address(server, sentence, tmp_path):
    segment = tmp_path / 'segment.ts'
    write_video(segment, film('.RR.'), FPS)
    assert server.ask('POST', '/recognize', segment.read_bytes())[0] == 200
    with socket.create_server((LOOPBACK, 0)) as listener:
        address = f'http://{LOOPBACK}:{listener.getsockname()[1]}/segment.ts'
        for target in (segment, segment.as_uri(), address):
            bodies = [
                f'#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n',
                f"ffconcat version 1.0\nfile '{target}'\n",
                json.dumps({'video': str(target)}),
                str(target),
            ]
            assert [server.ask('POST', '/recognize', body)[0] for body in bodies] == [415] * 4
            assert server.ask('POST', f'/recognize?video={target}', sentence.read_bytes())[0] == 422
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_script_does_not_play_the_file_beside_it(server, sentence, monkeypatch):
    """Even FFmpeg's safe mode opens such a name, so this fails without the server's own check."""
    monkeypatch.setattr(tempfile, 'mkdtemp', lambda *_: str(folder))
    folder = sentence.with_name('beside')
    folder.mkdir()
    (folder / 'other.mp4').write_bytes(sentence.read_bytes())
    assert server.ask('POST', '/recognize', 'ffconcat version 1.0\nfile other.mp4\n')[0] == 415


def test_a_broken_video_is_refused_with_no_path(server, sentence, tmp_path):
    write_video(tmp_path / 'a.mkv', film('.RGB' * 9), FPS)
    whole = (tmp_path / 'a.mkv').read_bytes()
    for body in (b'', sentence.read_bytes()[:900], whole[: len(whole) * 3 // 4]):
        status, reply = server.ask('POST', '/recognize', body)
        assert status in (415, 422) and '/' not in reply['error']


@pytest.mark.skipif(not which('ffmpeg'), reason='needs ffmpeg')
@pytest.mark.parametrize('suffix', ['webm', 'mov', 'avi', 'mpg', 'wmv', 'flv', 'ogv'])
def test_each_stated_container_is_read(server, sentence, tmp_path, suffix):
    path = tmp_path / f'a.{suffix}'
    subprocess.run(['ffmpeg', '-v', 'error', '-i', sentence, '-q:v', '4', path], check=True)
    status, record = server.ask('POST', '/recognize', path.read_bytes())
    assert status == 200 and [row[0] for row in timed(record['glosses'])] == [r[0] for r in TIMED]


def test_videos_past_a_limit_are_refused(checkpoint, tmp_path):
    limits = {'upload_bytes': 50_000, 'video_seconds': 4, 'video_frames': 50, 'video_side': 64}
    videos = {
        '4 seconds': (film('..'), 1),
        '50 frames': (film('.' * 14), FPS),
        '64 pixels': (film('.', shape=(16, 80)), FPS),
    }
    with serving(checkpoint, **limits) as server:
        for words, (pictures, fps) in videos.items():
            write_video(tmp_path / 'a.mp4', pictures, fps)
            status, reply = server.ask('POST', '/recognize', (tmp_path / 'a.mp4').read_bytes())
            assert status == 413 and words in reply['error']
        with server.begin_upload(50_001) as unsent:
            assert b' 413 ' in unsent.recv(99)
        of_no_stated_size = iter([bytes(20_000)] * 3)
        assert server.ask('POST', '/recognize', of_no_stated_size)[0] == 413
        assert server.ask('POST', '/export?format=srt', bytes(1_000_001))[0] == 413


def test_a_busy_server_says_so_at_once(checkpoint, sentence):
    with serving(checkpoint, '--sessions', 1, uploads=1) as server:
        with server.begin_upload(99), server.live():
            server.wait_for_use(uploads=1, sessions=1)
            assert server.ask('POST', '/recognize', sentence.read_bytes())[0] == 503
            assert server.headers['Retry-After']
            assert server.stream([], FPS)[0]['status'] == 503
        server.wait_for_use()
        assert server.ask('POST', '/recognize', sentence.read_bytes())[0] == 200


def test_a_video_that_is_being_read_blocks_no_export(checkpoint):
    with serving(checkpoint, uploads=1) as server, server.begin_upload(99):
        server.wait_for_use(uploads=1)
        assert server.ask('POST', '/export?format=srt', '{"glosses": []}')[0] == 200


def test_only_a_client_that_sent_a_form_is_told_of_forms(server, sentence):
    status, reply = server.ask('POST', '/recognize', sentence.read_bytes()[:900])
    assert status == 415 and 'cut off' in reply['error'] and 'bytes' not in reply['error']
    form = {'Content_Type': 'multipart/form-data; boundary=x'}
    assert 'not a form' in server.ask('POST', '/recognize', '--x--', **form)[1]['error']


def test_a_silent_client_loses_its_place(checkpoint):
    with serving(checkpoint, idle_seconds=0.5) as server:
        with server.begin_upload(99) as upload:
            assert b' 408 ' in upload.recv(99)
        with server.live() as live:
            assert [receive(live).get('status') for _ in range(2)] == [None, 408]
            server.wait_for_use()


def test_the_docs_state_every_limit():
    rows = re.findall(r'^\| `(\w+)` \| ([\d,]+) \|', (ROOT / 'docs/serving.md').read_text(), re.M)
    assert {name: int(value.replace(',', '')) for name, value in rows} == asdict(Limits())
