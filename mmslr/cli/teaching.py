"""The commands that enroll new signs, calibrate a model, and serve one."""

import argparse
import hashlib
import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from mmslr.cli.options import (
    add_box_option,
    add_device_option,
    add_import_option,
    add_manifest_options,
    add_trust_option,
    positive_count,
)
from mmslr.safety import InputError, require_extra
from mmslr.safety.notices import tell

if TYPE_CHECKING:
    from mmslr.recognition.gallery import Gallery
    from mmslr.serving.access import Access
    from mmslr.serving.limits import Limits
    from mmslr.serving.served import Served
    from mmslr.serving.teacher import Teacher

_PAIRS_TO_SHOW = 8
_TAUGHT_SIGNS = 'taught_signs.pth'


def enroll_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'sources',
        nargs='*',
        metavar='SOURCE',
        help='a folder with one subfolder for each sign; a manifest, for its training rows; or '
        'ELAN files and folders of them',
    )
    parser.add_argument(
        '--tier',
        dest='tiers',
        nargs='+',
        action='extend',
        default=[],
        metavar='NAME',
        help="the ELAN files' gloss tiers, of which each annotation is an example",
    )
    add_box_option(parser, 'whom those tiers annotate, where several people sign at once')
    parser.add_argument(
        '--out', required=True, metavar='FILE', help='a .pth checkpoint, or an .onnx file to share'
    )
    parser.add_argument('--add', action='store_true', help='keep the signs that are in --out')
    parser.add_argument(
        '--remove', nargs='+', default=[], metavar='GLOSS', help='take these out of --out first'
    )
    parser.add_argument('--overwrite', action='store_true', help='drop what else is in --out')
    parser.add_argument(
        '--encoder',
        metavar='FILE.pth',
        help='an isolated checkpoint (default: the shipped one); with --add, it reads the earlier '
        'examples again',
    )
    parser.add_argument('--layout', default='', help='what arrays hold, such as hands42:xyz')
    add_device_option(parser)
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run_enroll(args: argparse.Namespace) -> None:
    """Teach signs from a few examples of each, with no training.

    The examples are videos, photos, keypoints, or the annotations of ELAN files. The result is an
    isolated checkpoint that can also say "none of these", and spot its signs in a long video.
    """
    from mmslr.apis import enroll_signs
    from mmslr.apis.configs import import_modules

    import_modules(args.imports)
    source = args.sources if len(args.sources) > 1 else next(iter(args.sources), None)
    names = (
        'tiers',
        'encoder',
        'add',
        'remove',
        'overwrite',
        'encoding',
        'fps',
        'layout',
        'device',
    )
    options = {name: getattr(args, name) for name in names}
    gallery = enroll_signs(source, args.out, box=args.box and tuple(args.box), **options)
    print(f'{args.out} knows {len(gallery.glosses)} signs, from {len(gallery.classes)} examples.')
    if gallery.glosses:
        print('\n'.join(_report(gallery)))


def _report(gallery: 'Gallery') -> list[str]:
    tested, confusions = gallery.leave_one_out()
    if not tested:
        pairs = gallery.closest_pairs(_PAIRS_TO_SHOW)
        lines = ['With one example of each, none can be left out to test the others.']
        return lines + [f'  {a} is like {b} (cosine {cosine:.2f})' for a, b, cosine in pairs]
    right = tested - sum(confusion.times for confusion in confusions)
    lines = [f'Left out in turn, {right} of {tested} are recognized ({right / tested:.0%}).']
    return lines + [
        f'  {gloss} is taken for {other} ({times} of {examples})'
        for gloss, other, times, examples in confusions[:_PAIRS_TO_SHOW]
    ]


def calibrate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help='an mmslr checkpoint of isolated signs')
    parser.add_argument('--data', metavar='MANIFEST', required=True, help='or a folder of signs')
    parser.add_argument('--split', default='dev', metavar='NAME', help='default: dev')
    parser.add_argument('--out', metavar='FILE.pth', help='default: NAME.calibrated.pth beside it')
    add_device_option(parser)
    add_manifest_options(parser)
    add_import_option(parser)
    add_trust_option(parser)


def run_calibrate(args: argparse.Namespace) -> None:
    """Calibrate an isolated model, so that it can say "none of these".

    It needs clips that the model was not trained on. Rows with no gloss, or with one that the model
    lacks, count as other signs or as rest. An enrolled model is calibrated already.
    """
    from mmslr.apis import calibrate_model
    from mmslr.apis.configs import import_modules
    from mmslr.structures import read_manifest

    import_modules(args.imports)
    checkpoint = Path(args.checkpoint)
    out = args.out or checkpoint.parent / f'{checkpoint.stem}.calibrated.pth'
    manifest = read_manifest(args.data, args.encoding, args.fps)
    shares = calibrate_model(checkpoint, manifest, out, args.split, args.device)
    print(
        f'It accepts {shares["accepted"]:.0f}% of these clips, and would reject '
        f'{shares["rejected"]:.0f}% if it did not know their signs.\nWrote {out}'
    )


def serve_arguments(parser: argparse.ArgumentParser) -> None:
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
    parser.add_argument('--no-browser', action='store_true', help='do not open the teaching page')
    parser.add_argument(
        '--no-reframe', action='store_true', help='give a picture model each video as it was filmed'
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
        '--http', action='store_true', help='plain HTTP on any host, for use behind a proxy'
    )
    network.add_argument('--certificate', metavar='FILE.pem', help='serve HTTPS with your own')
    network.add_argument('--key', metavar='FILE.pem', help="the certificate's private key")


def run_serve(args: argparse.Namespace) -> None:
    """Teach signs on a camera page, or serve a model to it and to apps.

    With no checkpoint, the page teaches new signs, and they are saved as one. The server listens on
    this machine alone. With another --host it speaks HTTPS, and prints a QR code for a phone. To
    teach, or from another machine, clients need a token: MMSLR_TOKEN, or else one that it prints.
    """
    if args.checkpoint and args.teach:
        raise InputError('A checkpoint is served as it is. Leave it out to --teach.')
    if args.key and not args.certificate:
        raise InputError('A --key belongs to a --certificate. Name that too.')
    if args.http and args.certificate:
        raise InputError('--http has no use for a --certificate. Leave one of them out.')
    for module in ('cryptography', 'fastapi', 'segno', 'uvicorn', 'websockets'):
        require_extra(module, 'serve')
    from mmslr.serving import listening
    from mmslr.serving.access import Access, own_names
    from mmslr.serving.address import address_of, host_of, opened_in_browser
    from mmslr.serving.certificates import check_certificate, own_certificate, root_of
    from mmslr.serving.limits import Limits

    access = Access.for_host(args.host, os.environ.get('MMSLR_TOKEN', ''), args.allow_origin)
    certificate, root, limits = args.certificate, b'', Limits(sessions=args.sessions)
    if certificate:
        check_certificate(certificate, args.key)
    # Before the model loads, so that a port in use is known at once.
    with listening.listen(args.host, args.port) as listener:
        from mmslr.serving.app import create_app

        if not (access.is_local or args.http or certificate):
            certificate = own_certificate({*own_names(args.host), host_of(listener), '127.0.0.1'})
            root = root_of(certificate)
        served, teacher = _load_served(args, limits)
        # Other users of this machine may neither teach, nor see the keypoints of a take.
        if served.signs:
            access = access.with_token('/' if teacher else '/takes/')
        app = create_app(served, teacher, access, limits, root)

        address = _announce(address_of(listener, bool(certificate)), access, root)
        opens = teacher and access.is_local and not args.no_browser
        with opened_in_browser(address) if opens else nullcontext():
            listening.make_server(app, limits, certificate, args.key).run([listener])


def _load_served(args: argparse.Namespace, limits: 'Limits') -> tuple['Served', 'Teacher | None']:
    from mmslr.apis.configs import import_modules
    from mmslr.serving.served import Served
    from mmslr.serving.teacher import Teacher

    import_modules(args.imports)
    served, teacher = Served(device=args.device), None
    if args.checkpoint:
        served.load(args.checkpoint)
        if args.no_reframe:
            served.required_model().forget_framing()
    else:
        teacher = Teacher(Path(args.teach or _TAUGHT_SIGNS), served, limits)
        tell(f'Taught signs are kept in {teacher.path.absolute()}')
    served.fetch_body_networks()
    return served, teacher


def _announce(page: str, access: 'Access', root: bytes) -> str:
    """Print the page's address with its token, and return that."""
    from mmslr.serving.access import CERTIFICATE_ROUTE
    from mmslr.serving.address import show_qr_code

    address = f'{page}#token={access.token}' if access.token else page
    if not access.is_local:
        show_qr_code(address)
    if root:
        tell(
            f'On an iPhone, first install and trust {page[:-1]}{CERTIFICATE_ROUTE}\n'
            f'Its SHA-256 is {hashlib.sha256(root).digest().hex(" ").upper()}'
        )
    tell('Open this address. Ctrl-C stops the server.')
    print(address, flush=True)
    return address
