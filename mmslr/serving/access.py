"""Who may use the server."""

import ipaddress
import secrets
import socket
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mmslr.safety import InputError
from mmslr.serving.limits import Refusal

CERTIFICATE_ROUTE = '/certificate.crt'

_SHORTEST_TOKEN = 16
_HEADERS = {
    'Content-Security-Policy': (
        "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    'X-Content-Type-Options': 'nosniff',
    'Cache-Control': 'no-cache',
}


@dataclass(frozen=True)
class Access:
    """What a request must show.

    Attributes:
        names: What ``Host`` may be, beside a numeric address. This stops DNS rebinding.
        origins: Other sites whose pages may call the server.
        token: If there is one, all but the page's own files need it.
        guarded: Only the routes that start with this need the token.
        is_local: Only loopback addresses count as a ``Host``.
    """

    names: frozenset[str] = frozenset({'localhost'})
    origins: frozenset[str] = frozenset()
    token: str = ''
    is_local: bool = True
    guarded: str = '/'

    @classmethod
    def for_host(cls, host: str, token: str = '', origins: Iterable[str] = ()) -> 'Access':
        """A server that other machines can reach always has a token, if need be a new one."""
        if token and not (len(token) >= _SHORTEST_TOKEN and _is_plain(token)):
            raise InputError(
                f'MMSLR_TOKEN must be {_SHORTEST_TOKEN} or more ASCII letters, digits, - or _.'
            )
        sites = frozenset(map(_origin, origins))
        names = {'localhost', *(_host_name(urlsplit(site).netloc) for site in sites)}
        if host.lower() == 'localhost' or (address := _address(host)) and address.is_loopback:
            return cls(frozenset(names), sites, token)
        names |= own_names(host)
        return cls(frozenset(names), sites, token, is_local=False).with_token()

    def with_token(self, guarded: str = '/') -> 'Access':
        """Make a token for some routes, unless there is one for all."""
        return (
            self if self.token else replace(self, token=secrets.token_urlsafe(24), guarded=guarded)
        )

    def check(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get('host', '').lower(), request.headers.get('origin')
        if not self._is_own(_host_name(host)):
            raise Refusal(403, 'The Host header names another server. Use the printed address.')
        allowed = {f'http://{host}', f'https://{host}', *self.origins}
        # Behind a proxy that is not yet allowed, the page must still load, so that it can say so.
        if origin is not None and origin not in allowed and not _is_page(request.scope):
            raise Refusal(403, 'Pages of another site may not call this. See --allow-origin.')
        is_guarded = request.scope['path'].startswith(self.guarded)
        needs_token = self.token and is_guarded and not _is_page(request.scope)
        if needs_token and not self._has_token(request):
            raise Refusal(
                401,
                'This server needs its token. Open the address that it printed. A program sends '
                'the token as "Authorization: Bearer TOKEN".',
            )

    def _is_own(self, name: str) -> bool:
        if address := _address(name):
            return address.is_loopback or not self.is_local
        return name in self.names

    def _has_token(self, request: HTTPConnection) -> bool:
        # A browser cannot add a header to a WebSocket's request.
        header = request.headers.get('authorization', '').removeprefix('Bearer ')
        given = header or request.query_params.get('token', '')
        return secrets.compare_digest(given.encode(), self.token.encode())


def own_names(host: str) -> set[str]:
    """What this machine is called, when it listens on ``host``."""
    machine = socket.gethostname().lower()
    return {'localhost', machine, f'{machine}.local', host.lower()} - {'', '0.0.0.0', '::'}


class Guard:
    """ASGI middleware that applies an ``Access``, and keeps the page from loading others' code."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message['type'] == 'http.response.start':
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._app
        try:
            if scope['type'] != 'lifespan':
                self._access.check(HTTPConnection(scope))
        except Refusal as refusal:
            answer = JSONResponse({'error': str(refusal)}, refusal.status)
        await answer(scope, receive, send_with_headers)


def _is_page(scope: Scope) -> bool:
    """The page holds no data, and it is what sends the token."""
    is_file = scope['path'] in ('/', CERTIFICATE_ROUTE) or scope['path'].startswith('/page/')
    return scope['type'] == 'http' and is_file


def _is_plain(token: str) -> bool:
    return all(letter.isascii() and letter.isalnum() or letter in '-_' for letter in token)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _host_name(host: str) -> str:
    """A host without its port, and without the brackets of an IPv6 address."""
    name, colon, port = host.rpartition(':')
    return (name if colon and port.isdecimal() else host).removeprefix('[').removesuffix(']')


def _origin(text: str) -> str:
    """An origin as a browser writes it: in lower case, with no default port."""
    scheme, _, host = text.strip().lower().removesuffix('/').partition('://')
    if scheme not in ('http', 'https') or not host or set(host) & set('/*?#@ '):
        raise InputError(f'"{text}" is not an origin. Write it as http://localhost:5173.')
    return f'{scheme}://{host.removesuffix(":80" if scheme == "http" else ":443")}'
