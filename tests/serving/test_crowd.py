"""Twenty clients at once, of which some vanish and some send garbage."""

import random
import socket
import struct
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import permutations
from threading import Barrier

import pytest

from tests.inference.colours import FPS, GLOSSES, film, video
from tests.serving.clients import frame, names, receive, serving, settled

BUSY, DONE = 'busy', 'done'


def script_of(glosses):
    return ''.join(f'..{2 * gloss[0]}' for gloss in glosses) + '..'


def reset(link):
    """As when a program is killed."""
    # A server that refused the client may have closed the link already.
    with suppress(OSError):
        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack('ii', 1, 0))
        link.shutdown(socket.SHUT_RDWR)
    link.close()


def uploads(server, glosses, content):
    status, record = server.ask('POST', '/recognize', content)
    if status == 503:
        return BUSY
    assert names(record['glosses']) == glosses
    return DONE


def streams(server, glosses, _):
    messages = server.stream(film(script_of(glosses)), FPS)
    if messages[0].get('status') == 503:
        return BUSY
    assert names(settled(messages)) == glosses
    return DONE


def vanishes_from_an_upload(server, _, content):
    reset(server.begin_upload(len(content), content[:500]))


def vanishes_before_its_result(server, _, content):
    reset(server.begin_upload(len(content), content))


def vanishes_from_a_stream(server, glosses, _):
    with server.live() as live:
        if receive(live)['type'] == 'ready':
            for index, picture in enumerate(film(script_of(glosses))[:20]):
                live.send(frame(picture, index / FPS))
        reset(live.socket)


def uploads_garbage(server, _, content):
    status, reply = server.ask(
        'POST', '/recognize', content[:40] + random.Random(0).randbytes(9999)
    )
    assert status in (415, 503) and reply['error']


def streams_garbage(server, *_):
    with server.live() as live:
        if (reply := receive(live))['type'] == 'ready':
            live.send(struct.pack('<d', 0) + random.Random(0).randbytes(9999))
            reply = receive(live)
    assert reply['status'] in (415, 503) and reply['error']


def speaks_no_http(server, *_):
    with server.socket() as link:
        link.sendall(random.Random(0).randbytes(999) + b'\r\n\r\n')
        assert b' 400 ' in link.recv(99)


HONEST = [uploads, streams] * 6
OTHERS = [vanishes_from_an_upload, vanishes_before_its_result, *[vanishes_from_a_stream] * 2]
OTHERS += [uploads_garbage, *[streams_garbage] * 2, speaks_no_http]


@pytest.mark.parametrize('places', [4, 20])
def test_each_gets_its_own_result_or_a_refusal(checkpoint, places, tmp_path, monkeypatch, capfd):
    sentences = [list(order) for count in (2, 3) for order in permutations(GLOSSES, count)]
    sentences += sentences[: len(OTHERS)]
    jobs = [
        (client, glosses, video(tmp_path / 'a.mp4', script_of(glosses)).read_bytes())
        for client, glosses in zip(HONEST + OTHERS, sentences, strict=True)
    ]
    (scratch := tmp_path / 'scratch').mkdir()
    monkeypatch.setattr(tempfile, 'tempdir', str(scratch))
    together = Barrier(20)

    def run(client, *arguments):
        together.wait()
        return client(server, *arguments)

    with serving(checkpoint, '--sessions', places, uploads=places) as server:
        with ThreadPoolExecutor(20) as threads:
            outcomes = [job.result() for job in [threads.submit(run, *job) for job in jobs]]
        assert places < 20 or BUSY not in outcomes
        for (client, *arguments), outcome in zip(jobs, outcomes, strict=True):
            server.wait_for_use()
            assert outcome != BUSY or client(server, *arguments) == DONE
    assert not list(scratch.glob('mmslr*')) and 'Traceback' not in capfd.readouterr().err
