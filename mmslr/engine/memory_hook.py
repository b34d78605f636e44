"""Keeping freed memory in the process, as CUDA's allocator does on a GPU."""

import ctypes
import platform

from mmaction.registry import HOOKS
from mmengine.hooks import Hook

from mmslr.engine.base_runner import PortableRunner

# The parameters of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4


@HOOKS.register_module()
class ReuseMemoryHook(Hook):
    """Trades memory for speed when training on a CPU under Linux. Elsewhere it does nothing.

    glibc gives each large tensor back to the system, which must clear new pages for the next.
    """

    def before_train(self, runner: PortableRunner) -> None:
        if runner.recognizer.data_preprocessor.device.type == 'cpu':
            keep_freed_memory()

    def after_train(self, runner: PortableRunner) -> None:
        if runner.recognizer.data_preprocessor.device.type == 'cpu':
            release_freed_memory()


def keep_freed_memory() -> None:
    if libc := _glibc():
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, -1)


def release_freed_memory() -> None:
    """Go back to the values that glibc settles on by itself."""
    if libc := _glibc():
        libc.mallopt(_MMAP_MAX, 65536)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == 'glibc' else None
