"""Pretrained files: fetched once, checked by hash and kept in one folder."""

import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from mmslr.safety import InputError, atomic_path
from mmslr.safety.cache import user_cache
from mmslr.safety.checksums import file_digest
from mmslr.safety.notices import tell

# Google's wheel serves as an archive of the networks (Apache-2.0). It is never installed, so any
# platform will do.
_PIP_DOWNLOAD = (
    'download', 'mediapipe==0.10.21', '--no-deps', '--only-binary=:all:',
    '--platform=manylinux_2_28_x86_64', '--python-version=3.11',
)  # fmt: skip
_GOOGLE = 'https://storage.googleapis.com/mediapipe-assets/'


class _Network(NamedTuple):
    """Its folder and its version at Google's address, and its SHA-256."""

    folder: str
    generation: int
    sha256: str


_NETWORKS = {
    'pose_detection': _Network(
        'tasks/testdata/vision',
        1782185215901406,
        '9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c',
    ),
    'pose_landmark_full': _Network(
        'modules/pose_landmark',
        1782183658450386,
        'e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f',
    ),
    'palm_detection_lite': _Network(
        'modules/palm_detection',
        1782183643309056,
        'e9a4aaddf90dda56a87235303cf00e4c2d3fb28725f68fd88772997dac905c18',
    ),
    'hand_recrop': _Network(
        'modules/holistic_landmark',
        1782183545269780,
        '67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d',
    ),
    'hand_landmark_full': _Network(
        'tasks/testdata/vision',
        1782184776133771,
        '11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3',
    ),
    'face_landmark': _Network(
        'tasks/testdata/vision',
        1782184659286057,
        '1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814',
    ),
}
_TIMEOUT_SECONDS = 30


def model_folder(named: str | Path | None = None) -> Path:
    """The folder that the config names, else ``MMSLR_MODELS``, else the user's cache."""
    return Path(named or os.environ.get('MMSLR_MODELS') or user_cache()).expanduser().absolute()


def mediapipe_files(folder: Path) -> dict[str, Path]:
    """MediaPipe's networks by name, from anywhere under ``folder``, fetched if need be."""
    if missing := [name for name in _NETWORKS if not _find(folder, name)]:
        with tempfile.TemporaryDirectory() as scratch:
            wheel = next(folder.glob('mediapipe-0.10.21-*.whl'), None)
            if wheel is None:
                tell(f'Fetching the MediaPipe networks (36 MB) into {folder}')
                wheel = _download_wheel(Path(scratch))
            for name in missing:
                content = _unpack(wheel, name) if wheel else _download(name, folder)
                if hashlib.sha256(content).hexdigest() != _NETWORKS[name].sha256:
                    raise InputError(
                        f'{name} from {wheel or _address(name)} fails its SHA-256 check. Fetch '
                        'that file again.'
                    )
                with atomic_path(folder / f'{name}.tflite') as partial:
                    partial.write_bytes(content)
    return {name: path for name in _NETWORKS if (path := _find(folder, name))}


def checkpoint_file(address: str, folder: Path) -> Path:
    """A local file as it is, or the copy in ``folder`` of one at a web address."""
    if '://' not in address:
        if not Path(address).expanduser().is_file():
            raise InputError(f'{address}: no such checkpoint. Correct its path in the config.')
        return Path(address).expanduser()
    from mmslr.checkpoints.weights import download_weights

    path = download_weights(address, str(folder))
    # OpenMMLab puts the start of a file's SHA-256 in its name.
    stated = re.search(r'-([0-9a-f]{8})(?:_\d{8})?\.pth$', path.name)
    if stated and not _has_hash(path, stated[1]):
        raise InputError(f'{path} fails its SHA-256 check. Delete it, and it is fetched again.')
    return path


def _has_hash(path: Path, prefix: str) -> bool:
    return file_digest(path).startswith(prefix)


def _find(folder: Path, name: str) -> Path | None:
    paths = folder.rglob(f'{name}.tflite')
    return next((path for path in paths if _has_hash(path, _NETWORKS[name].sha256)), None)


def _download_wheel(scratch: Path) -> Path | None:
    """The package index comes first, since many machines reach only a mirror of that."""
    # An environment that uv made has no pip, but Python itself comes with one, as a wheel.
    bundled = Path(sysconfig.get_path('stdlib'), 'ensurepip', '_bundled').glob('pip-*.whl')
    own = None if any(metadata.distributions(name='pip')) else next(bundled, None)
    pip = [str(own / 'pip')] if own else ['-m', 'pip']
    options = ['--disable-pip-version-check', '--retries=1', f'--timeout={_TIMEOUT_SECONDS}']
    command = [sys.executable, *pip, *_PIP_DOWNLOAD, *options, '--dest', str(scratch)]
    subprocess.run(command, capture_output=True)
    return next(scratch.glob('*.whl'), None)


def _unpack(wheel: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(wheel) as archive:
            members = {Path(member).name: member for member in archive.namelist()}
            return archive.read(members[f'{name}.tflite'])
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f'{wheel} is damaged ({error}). Delete it and try again.') from error


def _address(name: str) -> str:
    network = _NETWORKS[name]
    return f'{_GOOGLE}{network.folder}/{name}.tflite?generation={network.generation}'


def _download(name: str, folder: Path) -> bytes:
    from http.client import HTTPException  # These two are slow to import.
    from urllib.request import urlopen

    try:
        with urlopen(_address(name), timeout=_TIMEOUT_SECONDS) as reply:
            return reply.read()
    except (OSError, HTTPException) as error:
        raise InputError(
            f'The MediaPipe networks are missing or damaged in {folder}, and neither the package '
            f'index nor {_GOOGLE} gave them ({error}). On a machine with a network, run\n  mmslr '
            f'download synthesis/open\nand put its files in {folder}, or in a folder that '
            'MMSLR_MODELS names.'
        ) from error
