"""Pickles read as plain data, with no torch. Nothing that a file names is imported or called."""

import io
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from mmslr.safety.errors import MAX_TENSOR_PICKLE_BYTES, MAX_TEXT_BYTES, InputError, check_limit

# What is called in the place of each module and name.
_StandIns = dict[tuple[str, str], Any]


def read_pickle(path: str | Path) -> Any:
    """Containers, text and numbers. NumPy's arrays arrive as lists, and its scalars as Python's."""
    return load_plain(path, DataUnpickler(_open(path)))


def read_pickled_npy(path: str | Path) -> Any:
    """The object in a file that ``numpy.save(path, some_dict)`` wrote."""
    file = _open(path)
    try:
        major, _ = np.lib.format.read_magic(file)
    except ValueError as error:
        raise InputError(f'{path}: not a .npy file. Check the path.') from error
    file.read(int.from_bytes(file.read(2 if major == 1 else 4), 'little'))
    return load_plain(path, DataUnpickler(file))


def _open(path: str | Path) -> BinaryIO:
    try:
        check_limit(Path(path).stat().st_size, MAX_TEXT_BYTES, 'bytes', path)
        return io.BytesIO(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f'{path}: cannot read the file ({error.strerror}).') from error


def load_plain(path: str | Path, unpickler: 'DataUnpickler') -> Any:
    try:
        return _plain(unpickler.load(), {})
    except InputError as error:
        raise type(error)(f'{path}: {error}') from error
    # A damaged pickle can raise nearly any exception, as the pickle module itself warns.
    except Exception as error:
        raise InputError(f'{path}: not a readable pickle ({error!r}). Copy it again.') from error


class _Dtype:
    """Stands in for ``numpy.dtype``, whose real pickled state can point at any memory."""

    def __init__(self, code: str, *flags: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in 'biufUSO':
            raise InputError(f'arrays of {self.dtype} are not read. Save lists instead.')

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for ``numpy.ndarray``, for the same reason."""

    def __init__(self, *placeholders: object) -> None:
        self.values: Any = []

    def __setstate__(self, state: tuple) -> None:
        _, shape, dtype, fortran, data = state
        self.values = _from_buffer(data, dtype, shape, 'F' if fortran else 'C')


def _from_buffer(data: Any, dtype: _Dtype, shape: tuple[int, ...] = (), order: Any = 'C') -> Any:
    if dtype.dtype.hasobject:
        flat, order = np.fromiter(data, object, len(data)), 'C'
    else:
        flat = np.frombuffer(_bytes(data), dtype.dtype)
    return flat.reshape(shape, order=order).tolist() if flat.size else []


def _bytes(data: str | bytes = b'', encoding: str = 'latin1') -> bytes:
    """Old protocols store bytes as Latin-1 text."""
    return data.encode('latin1') if isinstance(data, str) else memoryview(data).tobytes()


_STAND_INS: _StandIns = {
    ('builtins', 'set'): set,
    ('builtins', 'frozenset'): frozenset,
    ('builtins', 'bytes'): _bytes,
    # A defaultdict names its factory. Nothing here calls it.
    **{('builtins', name): None for name in ('dict', 'list', 'int', 'long', 'float', 'str')},
    ('collections', 'defaultdict'): lambda factory=None: {},
    ('collections', 'OrderedDict'): OrderedDict,
    ('_codecs', 'encode'): _bytes,
    ('numpy', 'dtype'): _Dtype,
    ('numpy', 'ndarray'): _Array,
    ('numpy.core.multiarray', '_reconstruct'): _Array,
    ('numpy.core.multiarray', 'scalar'): lambda dtype, data: _from_buffer(data, dtype),
    ('numpy.core.numeric', '_frombuffer'): _from_buffer,
}


class DataUnpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, stand_ins: _StandIns | None = None) -> None:
        super().__init__(file, encoding='latin1')
        self._stand_ins = _STAND_INS | (stand_ins or {})

    def find_class(self, module: str, name: str) -> Any:
        key = module.replace('numpy._core', 'numpy.core').replace('__builtin__', 'builtins'), name
        if key not in self._stand_ins:
            raise InputError(
                f'the pickle would run {module}.{name}, so it is refused. Use a copy that holds '
                'only lists, dicts, text and numbers.'
            )
        stand_in = self._stand_ins[key]
        # A pickle can set attributes on what it is handed, so each one gets a wrapper of its own.
        return lambda *arguments: stand_in(*arguments)


def _plain(value: Any, done: dict[int, Any]) -> Any:
    """Replace the stand-ins. ``done`` keeps shared parts shared, or a tiny file could fill RAM."""
    if id(value) not in done:
        if isinstance(value, _Array):
            done[id(value)] = _plain(value.values, done)
        elif isinstance(value, dict):
            done[id(value)] = {key: _plain(item, done) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            done[id(value)] = type(value)(_plain(item, done) for item in value)
        else:
            return value
    return done[id(value)]


# Pickles that hold torch's tensors.

# Each stands in for a class of storage, and gives the type of its numbers.
STORAGES: _StandIns = {
    ('torch', 'BoolStorage'): lambda: '|b1',
    ('torch', 'ByteStorage'): lambda: '|u1',
    ('torch', 'CharStorage'): lambda: '|i1',
    ('torch', 'ShortStorage'): lambda: '<i2',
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
        ('torch._utils', '_rebuild_tensor_v2'): tensor_view,
    }
    try:
        check_limit(Path(path).stat().st_size, MAX_TENSOR_PICKLE_BYTES, 'bytes', path)
        with open(path, 'rb') as file:
            return load_plain(path, DataUnpickler(file, stand_ins))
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
        _StorageUnpickler(file, STORAGES).load() for _ in range(5)
    )
    if dtype not in [storage() for storage in STORAGES.values()]:
        raise ValueError('a tensor has no storage')
    return np.frombuffer(data, dtype, offset=file.tell() + _COUNT_BYTES)


def tensor_view(
    storage: np.ndarray, offset: int, shape: tuple, strides: tuple, *_: object
) -> np.ndarray:
    # Unlike as_strided, this checks that every element lies within the storage.
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
