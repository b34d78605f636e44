"""Clients that fall silent or leave."""

from contextlib import ExitStack, suppress
from threading import Event

import pytest

from mmslr.media import frames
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
