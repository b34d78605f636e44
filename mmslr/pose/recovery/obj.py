"""Wavefront OBJ meshes."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmslr.safety import InputError
from mmslr.safety.limits import MAX_MESH_BYTES, check_limit

_FARTHEST = 1e6  # metres
_REMEDY = 'Write the mesh again.'


def read_vertices(path: Path) -> np.ndarray:
    """V×3."""
    vertices = []
    for line, fields in _statements(path, b'v'):
        try:
            x, y, z = map(float, fields[:3])
        except ValueError:
            x = y = z = math.nan
        if not abs(x) + abs(y) + abs(z) < _FARTHEST:
            raise InputError(f'{path}, line {line}: a vertex needs three finite numbers. {_REMEDY}')
        vertices.append((x, y, z))
    if not vertices:
        raise InputError(f'{path}: the file has no vertices. {_REMEDY}')
    return np.array(vertices, np.float32)


def read_faces(path: Path, vertices: int) -> np.ndarray:
    """F×3 indices from 0, into this many ``vertices``. A polygon becomes a fan of triangles."""
    faces = []
    for line, fields in _statements(path, b'f'):
        try:
            corners = [int(field.partition(b'/')[0]) - 1 for field in fields]
        except ValueError:
            corners = []
        if len(corners) < 3 or min(corners) < 0 or max(corners) >= vertices:
            raise InputError(
                f'{path}, line {line}: a face needs three vertex numbers from 1 to {vertices}. '
                + _REMEDY
            )
        faces += [(corners[0], *corners[at : at + 2]) for at in range(1, len(corners) - 1)]
    if not faces:
        raise InputError(f'{path}: the file has no faces. {_REMEDY}')
    return np.array(faces, np.int32)


def _statements(path: Path, keyword: bytes) -> Iterator[tuple[int, list[bytes]]]:
    try:
        check_limit(path.stat().st_size, MAX_MESH_BYTES, 'bytes', path)
        content = path.read_bytes().removeprefix(b'\xef\xbb\xbf')
    except OSError as error:
        raise InputError(f'{path}: cannot read the mesh ({error.strerror}).') from error
    for number, line in enumerate(content.splitlines(), 1):
        fields = line.partition(b'#')[0].split() if keyword in line else None
        if fields and fields[0] == keyword:
            yield number, fields[1:]
