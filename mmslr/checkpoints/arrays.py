"""The files of ``torch.save``, read and written as NumPy arrays, with no torch.

Such a file is a zip of one pickle, and of the numbers of each tensor that the pickle refers to.
"""

import io
import math
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.safety import InputError
from mmslr.safety.checksums import ARCHIVE_ERRORS, open_archive
from mmslr.safety.pickles import STORAGES, DataUnpickler, load_plain, tensor_view

_REBUILD = ('torch._utils', '_rebuild_tensor_v2')


class NeedsTorch(InputError):
    """The file is in another format, or holds more than plain data and the usual tensors."""


def load_arrays(path: Path, shapes_only: bool = False) -> Any:
    """With ``shapes_only``, no numbers are read, and every array is zeros."""
    if not path.is_file():
        raise InputError(f'{path}: no such checkpoint. Check the path.')
    with path.open('rb') as file:
        if file.read(2) != b'PK':
            raise NeedsTorch(f'{path}: not a zip file.')
    try:
        with open_archive(path) as archive:
            # torch compresses nothing, so a small file cannot unpack into a huge one.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise NeedsTorch(f'{path}: it is compressed.')
            return load_plain(path, _ArrayUnpickler(archive, shapes_only))
    except NeedsTorch:
        raise
    except (*ARCHIVE_ERRORS, LookupError) as error:
        raise InputError(
            f'{path}: not a checkpoint, or a damaged or cut-off one. Copy it again.'
        ) from error


class _ArrayUnpickler(DataUnpickler):
    def __init__(self, archive: zipfile.ZipFile, shapes_only: bool) -> None:
        self._archive, self._shapes_only = archive, shapes_only
        self._folder = archive.namelist()[0].partition('/')[0]
        self._storages: dict[str, bytearray] = {}
        content = io.BytesIO(archive.read(f'{self._folder}/data.pkl'))
        super().__init__(content, STORAGES | {_REBUILD: self._array})

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except InputError as error:
            raise NeedsTorch(str(error)) from error

    def persistent_load(self, description: tuple) -> tuple[str, str]:
        _, storage_class, key, *_ = description
        return storage_class(), key

    def _array(self, storage: tuple[str, str], offset: int, shape: tuple, *rest: Any) -> np.ndarray:
        dtype, key = storage
        if dtype not in [kind() for kind in STORAGES.values()]:
            raise ValueError('a tensor has no storage')
        member = self._archive.getinfo(f'{self._folder}/data/{key}')
        if math.prod(shape) * np.dtype(dtype).itemsize > member.file_size:
            raise NeedsTorch('a tensor has more numbers than the file stores for it.')
        if self._shapes_only:
            return np.broadcast_to(np.zeros((), dtype), shape)
        if key not in self._storages:
            self._storages[key] = bytearray(self._archive.read(member))
        return tensor_view(np.frombuffer(self._storages[key], dtype), offset, shape, *rest)


def save_arrays(content: Mapping[str, Any], path: Path) -> None:
    """Write a file in which ``torch.load`` finds each array as a tensor.

    Arrays must be values of dicts, at any depth, and everything else must be plain data.
    """
    arrays: list[np.ndarray] = []
    data = pickle.PROTO + b'\x02' + _pickled(content, arrays) + pickle.STOP
    members = {'data.pkl': data, 'byteorder': b'little', 'version': b'3\n'}
    members |= {f'data/{key}': array.tobytes() for key, array in enumerate(arrays)}
    with zipfile.ZipFile(path, 'w') as archive:
        for name, member in members.items():
            # With no date, the same content gives the same bytes.
            archive.writestr(zipfile.ZipInfo(f'archive/{name}'), member)


def _pickled(value: Any, arrays: list[np.ndarray]) -> bytes:
    """The opcodes that build a value. ``pickle`` itself can name torch only by importing it."""
    if isinstance(value, Mapping):
        items = b''.join(_pickled(part, arrays) for item in value.items() for part in item)
        return pickle.EMPTY_DICT + pickle.MARK + items + pickle.SETITEMS
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return _pickled_tensor(value, key=str(len(arrays) - 1))
    return _plain(value)


def _pickled_tensor(array: np.ndarray, key: str) -> bytes:
    """A call of ``_rebuild_tensor_v2``, as torch writes one."""
    storage_class = next(name for name, kind in STORAGES.items() if kind() == array.dtype.str)
    place = _plain(key), _plain('cpu'), _plain(array.size)
    storage = _tuple(_plain('storage'), _global(*storage_class), *place) + pickle.BINPERSID
    strides = tuple(int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim))
    no_hooks = _global('collections', 'OrderedDict') + pickle.EMPTY_TUPLE + pickle.REDUCE
    layout = _plain(0), _plain(array.shape), _plain(strides)
    return _global(*_REBUILD) + _tuple(storage, *layout, _plain(False), no_hooks) + pickle.REDUCE


def _plain(value: Any) -> bytes:
    """The pickle of a plain value, without the opcodes that begin and end it."""
    return pickle.dumps(value, protocol=2)[2:-1]


def _global(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f'{module}\n{name}\n'.encode()


def _tuple(*items: bytes) -> bytes:
    return pickle.MARK + b''.join(items) + pickle.TUPLE
