"""Importing any part of MMAction2 or MMCV loads torch, which takes seconds.

An ONNX model needs none of them. So the code that it runs uses them only if torch is loaded anyway.
This can go when their registries and data samples import without torch.
"""

import importlib
import logging
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

_put_off: list[str] = []


def torch_is_loaded() -> bool:
    return sys.modules.get('torch') is not None


def no_gradients() -> AbstractContextManager[Any]:
    return sys.modules['torch'].inference_mode() if torch_is_loaded() else nullcontext()


def warn(message: str) -> None:
    """Into the run's log, or with no torch to standard error."""
    if not torch_is_loaded():
        return logging.getLogger('mmslr').warning(message)
    from mmengine.logging import print_log

    print_log(message, 'current', level=logging.WARNING)


def rest_on_first_use(package: str) -> Callable[[str], Any]:
    """The ``__getattr__`` of a package that left out some of ``__all__``, for lack of torch."""
    put_off_import(package)

    def find(name: str) -> Any:
        module = sys.modules[package]
        if name not in module.__all__:
            raise AttributeError(f'module {package!r} has no attribute {name!r}')
        import_in_full(package)
        return getattr(module, name)

    return find


def import_in_full(package: str) -> None:
    """Load torch, and whatever such a package left out."""
    import torch  # noqa: F401

    module = importlib.import_module(package)
    if vars(module).pop('__getattr__', None):
        importlib.reload(module)


def put_off_import(module: str) -> None:
    """Import it in full once a program looks for a component in MMAction2's registries."""
    _put_off.append(module)


def finish_imports() -> None:
    while _put_off:
        import_in_full(_put_off.pop())
