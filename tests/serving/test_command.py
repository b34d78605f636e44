"""``mmslr serve`` as a program."""

import http.client
import re
import signal
import socket
import ssl
import subprocess
import sys
from shutil import which

import pytest

from mmslr.apis import export_onnx
from mmslr.cli.main import main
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
