"""Headless Chromium, driven through its debugging pipe."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

CHROMIUM = shutil.which('chromium') or shutil.which('chromium-browser')
_FLAGS = (
    '--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking '
    '--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1300,1250'
)
# No name resolves, so it can reach nothing but a test's own server.
_OFFLINE = ('--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1')
# Chromium takes commands on descriptor 3 and answers on 4. `timeout` ends one that never does.
_LAUNCH = 'exec timeout 900 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class Page:
    def __init__(self, process):
        self.events, self._process, self._unread, self._session = [], process, b'', {}
        target = self.send('Target.createTarget', url='about:blank')
        self._session = self.send('Target.attachToTarget', flatten=True, **target)
        for domain in ('Page', 'Runtime', 'Log', 'Network'):
            self.send(f'{domain}.enable')

    def send(self, method, **params):
        command = {'id': 1, 'method': method, 'params': params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b'\0')
        while 'id' not in (message := self._receive()):
            pass
        assert 'error' not in message, message
        return message['result']

    def open(self, path):
        self.events.clear()
        self.send('Page.navigate', url=path.as_uri())
        while self.run('location.protocol + document.readyState') != 'file:complete':
            self._receive()

    def run(self, script):
        reply = self.send('Runtime.evaluate', expression=script, returnByValue=True)
        assert 'exceptionDetails' not in reply, reply
        return reply['result'].get('value')

    def _receive(self):
        while b'\0' not in self._unread:
            chunk = self._process.stdout.read(1 << 16)
            assert chunk, 'Chromium has ended'
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b'\0')
        message = json.loads(text)
        if 'method' in message:
            self.events.append(message)
        return message


@contextmanager
def browse(profile, *more_flags):
    flags = [*_FLAGS.split(), *_OFFLINE, *more_flags, f'--user-data-dir={profile}']
    flags += ['--no-sandbox'] * (os.geteuid() == 0)
    pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE, 'bufsize': 0}
    command = ['sh', '-c', _LAUNCH, 'sh', CHROMIUM, *flags]
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        try:
            yield Page(process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
