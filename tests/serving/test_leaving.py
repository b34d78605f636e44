"""Clients that fall silent or leave."""

from contextlib import ExitStack, suppress
from threading import Event

import pytest

from mmslr.media import frames, write_video
from tests.inference.colours import FPS, film
from tests.serving.clients import serving, wait_until


def was_dropped(link):
    with suppress(ConnectionError):
        while link.recv(65_536):
            pass
    return True


@pytest.mark.parametrize(
    'sent', [b'', b'GET /health HT', b'GET / HTTP/1.1\r\nHost: localhost\r\n\r\nG']
)
def test_a_client_that_sends_no_whole_request_is_dropped(checkpoint, sent):
    with serving(checkpoint, idle_seconds=0.5) as server, server.socket() as link:
        link.sendall(sent)
        assert was_dropped(link)


def test_a_crowd_of_silent_clients_keeps_nobody_out(checkpoint):
    with serving(checkpoint) as server, ExitStack() as links:
        first, *_ = [links.enter_context(server.socket()) for _ in range(300)]
        assert was_dropped(first) and server.ask('GET', '/health')[0] == 200


def test_work_stops_when_its_client_leaves(checkpoint, sentence, monkeypatch):
    working, decoded, check_stop = Event(), [], frames.check_stop

    def check_slowly():
        """The first frame takes until the work is stopped."""
        decoded.append(1)
        working.set()
        wait_until(check_stop)

    monkeypatch.setattr(frames, 'check_stop', check_slowly)
    with serving(checkpoint) as server:
        with server.begin_upload(sentence.stat().st_size, sentence.read_bytes()):
            wait_until(working.is_set)
        server.wait_for_use(uploads=0)
    assert len(decoded) == 1


def test_progress_is_told_and_a_client_that_leaves_the_line_frees_its_place(
    checkpoint, tmp_path, monkeypatch
):
    may_go_on, check_stop = Event(), frames.check_stop
    write_video(tmp_path / 'long.mp4', film('.RGB' * 20), FPS)
    body, decoded = (tmp_path / 'long.mp4').read_bytes(), []

    def pause_near_the_end():
        decoded.append(check_stop())
        if len(decoded) == len(film('.RGB' * 19)):
            may_go_on.wait()

    def progress(job):
        return server.ask('GET', f'/progress?job={job}')[1]

    monkeypatch.setattr(frames, 'check_stop', pause_near_the_end)
    with serving(checkpoint) as server, ExitStack() as cleanup:
        cleanup.callback(may_go_on.set)
        first = cleanup.enter_context(server.begin_upload(len(body), body, '?job=first'))
        wait_until(lambda: len(decoded) == len(film('.RGB' * 19)))
        told = progress('first')
        assert told['stage'] == 'reading' and 0.3 * told['seconds'] < told['done'] < told['seconds']
        assert told['seconds'] == pytest.approx(len(film('.RGB' * 20)) / FPS)
        with server.begin_upload(len(body), body, '?job=second'):
            wait_until(lambda: progress('second').get('seconds'))
            assert progress('second')['stage'] == 'waiting'
        server.wait_for_use(uploads=1)
        may_go_on.set()
        assert b' 200 ' in first.recv(99)
        assert server.ask('GET', '/progress?job=first')[0] == 404
