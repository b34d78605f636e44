"""Running a function as soon as someone imports a package. See ``without_torch`` for why."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType


def after_import(package: str, function: Callable[[], None]) -> None:
    """It runs after the package's ``__init__.py``, and before any module that this leaves out."""
    sys.meta_path.insert(0, _Watcher(package, function))


class _Watcher(MetaPathFinder):
    def __init__(self, package: str, function: Callable[[], None]) -> None:
        self._package, self._function = package, function

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname != self._package:
            return None
        others = (finder.find_spec(fullname, path) for finder in sys.meta_path if finder != self)
        spec = next(filter(None, others), None)
        if spec and spec.origin:
            spec.loader = _Loader(fullname, spec.origin, self._function)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, function: Callable[[], None]) -> None:
        super().__init__(name, path)
        self._function = function

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._function()
