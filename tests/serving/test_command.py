"""``mmslr serve`` as a program."""

import hashlib
import http.client
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing
from shutil import which

import cv2
import numpy as np
import pytest

from mmslr.apis import export_onnx
from mmslr.cli.main import main
from mmslr.pose.model_files import model_folder
from mmslr.safety import InputError
from tests.inference.colours import FPS, SENTENCE, TIMED, film, timed
from tests.serving.clients import LOOPBACK, PATIENCE, Client, names, serving, settled

PROGRAM = """
import signal, sys
from mmslr.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
status = main()
print('torch' in sys.modules)
sys.exit(status)
"""


def test_an_onnx_file_is_served_on_loopback_without_torch(checkpoint, sentence, tmp_path):
    export_onnx(checkpoint, tmp_path / 'model.onnx')
    command = [sys.executable, '-c', PROGRAM, 'serve', tmp_path / 'model.onnx', '--port', '0']
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            port = re.fullmatch(r'http://127\.0\.0\.1:(\d+)/\n', process.stdout.readline())[1]
            server = Client(int(port))
            record = server.ask('POST', '/recognize', sentence.read_bytes())[1]
            assert timed(record['glosses']) == TIMED
            messages = server.stream(film(SENTENCE), FPS, '?skeleton=true')
            assert names(settled(messages)) == ['RED', 'GREEN', 'GREEN']
            with server.live(), server.begin_upload(99):
                server.wait_for_use(uploads=1, sessions=1)
                process.send_signal(signal.SIGINT)
                out, err = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert (out, process.returncode) == ('False\n', 130) and 'Traceback' not in err


@pytest.mark.parametrize(
    ('flags', 'words'),
    [
        (['missing.pth'], 'missing.pth'),
        (['a.pth', '--teach', 'b.pth'], 'Leave it out to --teach'),
        (['--teach', 'signs.txt'], 'ends in .pth'),
        (['--port', '70000'], 'Choose another --port'),
        (['--allow-origin', '*'], 'is not an origin'),
        (['--certificate', 'missing.pem'], 'not a PEM certificate'),
        (['--http', '--certificate', 'a.pem'], 'Leave one of them out'),
        (['--key', 'key.pem'], 'belongs to a --certificate'),
    ],
)
def test_a_mistake_is_named(flags, words, capsys):
    assert main(['serve', '--port', '0', *flags]) == 2
    assert words in capsys.readouterr().err


def test_a_port_in_use_and_a_weak_token_are_named(monkeypatch, capsys):
    with socket.create_server((LOOPBACK, 0)) as taken:
        assert main(['serve', '--port', str(taken.getsockname()[1])]) == 2
    assert 'already in use' in capsys.readouterr().err
    monkeypatch.setenv('MMSLR_TOKEN', '1234')
    assert main(['serve', '--port', '0']) == 2
    assert '16 or more' in capsys.readouterr().err


def test_a_picture_model_is_served_where_no_networks_can_be_fetched(checkpoint, monkeypatch):
    def offline(_):
        raise InputError('pip could not fetch them.')

    monkeypatch.setattr('mmslr.serving.served.mediapipe_files', offline)
    with serving(checkpoint) as server:
        messages = server.stream(film('.RR.'), FPS, '?skeleton=true')
    assert names(settled(messages)) == ['RED'] and 'points' not in messages[1]


@pytest.mark.skipif(not which('openssl'), reason='needs openssl')
def test_https(checkpoint, tmp_path, capsys):
    certificate, key = tmp_path / 'certificate.pem', tmp_path / 'key.pem'
    making = 'openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mmslr -addext'
    facts = [f'subjectAltName=IP:{LOOPBACK}', '-out', certificate, '-keyout', key]
    subprocess.run([*making.split(), *facts], check=True, capture_output=True)
    with serving(checkpoint, '--certificate', certificate, '--key', key) as server:
        trusting = ssl.create_default_context(cafile=certificate)
        link = http.client.HTTPSConnection(LOOPBACK, server.port, context=trusting)
        link.request('GET', '/health')
        assert link.getresponse().status == 200
        link.close()
    assert capsys.readouterr().out == f'https://{LOOPBACK}:{server.port}/\n'


@pytest.mark.skipif(not which('openssl'), reason='needs openssl')
def test_another_host_gets_https_with_a_certificate_that_a_phone_can_trust(
    checkpoint, tmp_path, monkeypatch, capsys
):
    def get(route, context):
        with closing(http.client.HTTPSConnection(LOOPBACK, server.port, context=context)) as link:
            link.request('GET', route)
            reply, own = link.getresponse(), link.sock.getpeercert(binary_form=True)
            return reply.status, reply.read(), own

    monkeypatch.setenv('MMSLR_MODELS', str(model_folder()))
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    with serving(checkpoint, '--host', '0.0.0.0', '--allow-origin', 'https://a.invalid') as server:
        _, root, own = get('/certificate.crt', ssl._create_unverified_context())
        trusting = ssl.create_default_context(cadata=root)
        trusting.verify_flags |= ssl.VERIFY_X509_STRICT
        assert get('/health', trusting)[0] == 401
        assert get(f'/health?token={server.token}', trusting)[0] == 200
    printed = capsys.readouterr()
    assert printed.out == f'https://{LOOPBACK}:{server.port}/#token={server.token}\n'
    assert read_qr_code(printed.err) == printed.out.strip()
    assert hashlib.sha256(root).digest().hex(' ').upper() in printed.err

    # Apple's rules for a server's certificate, as another program reads it.
    reading = ['openssl', 'x509', '-inform', 'der', '-noout', '-text']
    text = subprocess.run(reading, input=own, capture_output=True, check=True).stdout.decode()
    for fact in ('TLS Web Server Authentication', 'DNS:localhost', 'SHA256', 'CA:FALSE'):
        assert fact in text
    assert 'a.invalid' not in text
    lasts = [*reading, '-checkend', str(398 * 24 * 3600)]
    assert subprocess.run(lasts, input=own, capture_output=True).returncode == 1

    # The root's key is kept nowhere, and a phone need not trust a new root at each start.
    [stored] = (tmp_path / 'mmslr/certificates').iterdir()
    assert stored.stat().st_mode & 0o077 == 0 and stored.read_text().count('BEGIN PRIVATE') == 1
    with serving(checkpoint, '--host', '0.0.0.0') as server:
        assert get('/', trusting)[0] == 200
    stored.write_text('damaged')
    with serving(checkpoint, '--host', '0.0.0.0') as server:
        assert get('/certificate.crt', ssl._create_unverified_context())[1] not in (root, b'')


def read_qr_code(printed):
    """Each character is two squares, one above the other."""
    lines = [line for line in printed.splitlines() if '█' in line or '▀' in line]
    rows = [[letter in lit for letter in line] for line in lines for lit in ('█▀', '█▄')]
    picture = np.kron(np.array(rows[:-1]), np.full((8, 8), 255)).astype(np.uint8)
    return cv2.QRCodeDetector().detectAndDecode(np.pad(picture, 32, constant_values=255))[0]
