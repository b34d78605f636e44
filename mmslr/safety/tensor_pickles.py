"""Pickles that hold torch's tensors, read as data and without torch."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.safety.errors import InputError
from mmslr.safety.limits import MAX_TENSOR_PICKLE_BYTES, check_limit
from mmslr.safety.pickles import DataUnpickler, StandIns, load_plain

# Each stands in for a class of storage, and gives the type of its numbers.
_STORAGES: StandIns = {
    ('torch', 'HalfStorage'): lambda: '<f2',
    ('torch', 'FloatStorage'): lambda: '<f4',
    ('torch', 'DoubleStorage'): lambda: '<f8',
    ('torch', 'IntStorage'): lambda: '<i4',
    ('torch', 'LongStorage'): lambda: '<i8',
}
_COUNT_BYTES = 8


def read_tensor_pickle(path: str | Path) -> Any:
    """As ``read_pickle``, with each tensor as a read-only NumPy array."""
    stand_ins = {
        ('torch.storage', '_load_from_bytes'): _read_storage,
        ('torch._utils', '_rebuild_tensor_v2'): _view,
    }
    try:
        check_limit(Path(path).stat().st_size, MAX_TENSOR_PICKLE_BYTES, 'bytes', path)
        with open(path, 'rb') as file:
            return load_plain(path, file, stand_ins)
    except OSError as error:
        raise InputError(f'{path}: cannot read the file ({error.strerror}).') from error


class _StorageUnpickler(DataUnpickler):
    def persistent_load(self, description: tuple) -> str:
        _, storage_class, *_ = description
        return storage_class()


def _read_storage(data: bytes) -> np.ndarray:
    """torch's older file format: five pickles, the count of the numbers, and the numbers."""
    file = io.BytesIO(data)
    _magic, _version, _system, dtype, _keys = (
        _StorageUnpickler(file, _STORAGES).load() for _ in range(5)
    )
    if dtype not in [storage() for storage in _STORAGES.values()]:
        raise ValueError('a tensor has no storage')
    return np.frombuffer(data, dtype, offset=file.tell() + _COUNT_BYTES)


def _view(storage: np.ndarray, offset: int, shape: tuple, strides: tuple, *_: object) -> np.ndarray:
    # Unlike as_strided, this checks that every element lies within the storage.
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
