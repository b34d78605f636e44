"""Serve a model to a camera page and to apps.

With no checkpoint, the page teaches new signs, and they are saved as one. The server listens on
this machine alone. With another --host it needs a token: MMSLR_TOKEN, or else one that it prints.
"""

import argparse
import os
import sys
from pathlib import Path

from mmslr.cli._media import positive_count
from mmslr.cli._options import add_device_option, add_import_option, add_trust_option
from mmslr.safety import InputError, require_extra

_TAUGHT_SIGNS = 'taught_signs.pth'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'checkpoint',
        nargs='?',
        help='an mmslr checkpoint, an exported .onnx file, or an ensemble config',
    )
    parser.add_argument(
        '--teach',
        metavar='FILE.pth',
        help=f'with no checkpoint, where taught signs are kept (default: {_TAUGHT_SIGNS})',
    )
    add_device_option(parser)
    add_import_option(parser)
    add_trust_option(parser)

    network = parser.add_argument_group('network')
    network.add_argument('--port', type=int, default=8000, help='0 for any (default: 8000)')
    network.add_argument('--host', default='127.0.0.1', help='(default: 127.0.0.1)')
    network.add_argument(
        '--sessions',
        type=positive_count,
        default=4,
        metavar='N',
        help='how many cameras at once (default: 4)',
    )
    network.add_argument(
        '--allow-origin',
        action='append',
        default=[],
        metavar='URL',
        help='a site whose pages may call the server; may be repeated',
    )
    network.add_argument(
        '--certificate', metavar='FILE.pem', help="serve HTTPS, which a phone's camera needs"
    )
    network.add_argument('--key', metavar='FILE.pem', help="the certificate's private key")


def run(args: argparse.Namespace) -> None:
    if args.checkpoint and args.teach:
        raise InputError('A checkpoint is served as it is. Leave it out to --teach.')
    for module in ('fastapi', 'uvicorn', 'websockets'):
        require_extra(module, 'serve')
    from mmslr.serving.access import Access
    from mmslr.serving.limits import Limits
    from mmslr.serving.listening import address_of, check_certificate, listen, make_server

    access = Access.for_host(args.host, os.environ.get('MMSLR_TOKEN', ''), args.allow_origin)
    check_certificate(args.certificate, args.key)
    # Before the model loads, so that a port in use is known at once.
    with listen(args.host, args.port) as listener:
        from mmslr.apis.configs import import_modules
        from mmslr.serving.app import create_app
        from mmslr.serving.served import Served

        import_modules(args.imports)
        served, teacher, limits = Served(device=args.device), None, Limits(sessions=args.sessions)
        if args.checkpoint:
            served.load(args.checkpoint)
        else:
            from mmslr.serving.teaching import Teacher

            teacher = Teacher(Path(args.teach or _TAUGHT_SIGNS), served)
            print(f'Taught signs are kept in {teacher.path.absolute()}', file=sys.stderr)
        served.fetch_body_networks()
        app = create_app(served, teacher, access, limits)

        print('Open this address. Ctrl-C stops the server.', file=sys.stderr)
        address = address_of(listener, bool(args.certificate))
        print(f'{address}#token={access.token}' if access.token else address, flush=True)
        make_server(app, limits, args.certificate, args.key).run([listener])
