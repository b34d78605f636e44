"""``mmslr serve`` in a thread, on loopback, and plain clients of it."""

import http.client
import io
import json
import socket
import struct
import time
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest
from PIL import Image
from websockets.sync.client import connect

from mmslr.cli.main import main
from mmslr.serving import app, listening
from mmslr.serving.limits import Limits

LOOPBACK = '127.0.0.1'
# In seconds. Only a test that fails waits this long.
PATIENCE = 600


def wait_until(condition, describe=lambda: ''):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.1)
    return value


@contextmanager
def serving(*arguments, port=0, **limits):
    """A client of the command, with its token. Whatever ``--host`` says, it listens on loopback."""
    servers, make_server = [], listening.make_server
    listener = listening.listen(LOOPBACK, port)
    client, create_app = Client(listener.getsockname()[1]), app.create_app

    def note_the_token(served, teacher, access, *options):
        client.token = access.token
        return create_app(served, teacher, access, *options)

    def make_and_keep(*options):
        servers.append(make_server(*options))
        return servers[0]

    # On a busy machine a client can be silent for long.
    limits = {'idle_seconds': PATIENCE, **limits}
    with ThreadPoolExecutor(1) as thread, pytest.MonkeyPatch.context() as browser:
        browser.setattr(webbrowser, 'open', client.opened.append)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(listening, 'listen', lambda *_: listener)
            patch.setattr(listening, 'make_server', make_and_keep)
            patch.setattr(app, 'create_app', note_the_token)
            patch.setattr('mmslr.serving.limits.Limits', partial(Limits, **limits))
            command = thread.submit(main, ['serve', *map(str, arguments)])
            wait_until(lambda: servers or command.done())
            assert servers, command.result()
        try:
            yield client
        finally:
            servers[0].should_exit = True
    assert command.result() == 0


def frame(picture, seconds, kind='PNG'):
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, kind)
    return struct.pack('<d', seconds) + encoded.getvalue()


def receive(live):
    return json.loads(live.recv(PATIENCE))


class Client:
    def __init__(self, port):
        self.port, self.origin = port, f'http://{LOOPBACK}:{port}'
        self.token, self.opened = '', []

    @property
    def address(self):
        return f'{self.origin}/#token={self.token}'

    @property
    def _credentials(self):
        return {'Authorization': f'Bearer {self.token}'} if self.token else {}

    def ask(self, method, route, body=None, **headers):
        """The status, and the reply's JSON or else its bytes. Its headers are kept."""
        headers = self._credentials | headers
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE)) as link:
            link.request(method, route, body, {k.replace('_', '-'): v for k, v in headers.items()})
            reply = link.getresponse()
            content, self.headers = reply.read(), reply.headers
        is_json = reply.headers.get_content_type() == 'application/json'
        return reply.status, json.loads(content) if is_json else content

    def socket(self):
        return socket.create_connection((LOOPBACK, self.port), PATIENCE)

    def begin_upload(self, size, start=b'', query=''):
        """A socket that has promised so many bytes."""
        link = self.socket()
        head = f'POST /recognize{query} HTTP/1.1\r\nHost: localhost\r\n'
        head += f'Content-Length: {size}\r\n\r\n'
        link.sendall(head.encode() + start)
        return link

    def live(self, query='', host=LOOPBACK, **options):
        """``host`` is only what the header says."""
        address = f'ws://{host}:{self.port}/live{query}'
        options['additional_headers'] = self._credentials
        return connect(address, sock=self.socket(), open_timeout=PATIENCE, **options)

    def stream(self, pictures, fps, query=''):
        """Every message, when each frame waits for the answer to the last. An error ends it."""
        with self.live(query) as live:
            messages = [receive(live)]
            if messages[0]['type'] == 'error':
                return messages
            for index, picture in enumerate(pictures):
                live.send(frame(picture, index / fps))
                messages.append(receive(live))
            live.send('{"type": "finish"}')
            return [*messages, receive(live)]

    def wait_for_use(self, uploads=0, sessions=0):
        wanted = {'uploads': uploads, 'sessions': sessions}
        wait_until(lambda: self.ask('GET', '/health')[1]['in_use'] == wanted)


def settled(messages):
    return [gloss for message in messages for gloss in message.get('settled', ())]


def names(glosses):
    return [gloss['gloss'] for gloss in glosses]
