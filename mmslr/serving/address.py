"""The server's address, and how it reaches the user: printed, as a QR code, or in a browser."""

import html
import io
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import segno

from mmslr.safety.notices import tell

# Reserved for documentation. Nothing is sent to it: it only stands for "some other machine".
_ELSEWHERE = '192.0.2.1'


def host_of(listener: socket.socket) -> str:
    """The address at which others reach the listener. A phone seldom knows a machine's name."""
    host = listener.getsockname()[0]
    if host not in ('0.0.0.0', '::'):
        return host
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        if host == '0.0.0.0':
            probe.connect((_ELSEWHERE, 9))
            return probe.getsockname()[0]
    return socket.gethostname().lower()


def address_of(listener: socket.socket, is_secure: bool) -> str:
    host, port = host_of(listener), listener.getsockname()[1]
    return f'{"https" if is_secure else "http"}://{f"[{host}]" if ":" in host else host}:{port}/'


def show_qr_code(address: str) -> None:
    code = io.StringIO()
    # The compact form has block characters, and the other one only colours.
    is_compact = (sys.stderr.encoding or '').lower().startswith('utf')
    segno.make_qr(address).terminal(code, compact=is_compact, border=2)
    tell(code.getvalue())


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open the address through a private file, since other users can read a command line.

    A sandboxed browser may be unable to read that file, so the address is printed too.
    """
    with tempfile.TemporaryDirectory(prefix='mmslr-') as folder:
        page, target = Path(folder, 'open.html'), html.escape(address)
        page.write_text(
            f'<meta http-equiv="refresh" content="0; url={target}"><a href="{target}">mmslr</a>'
        )
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
