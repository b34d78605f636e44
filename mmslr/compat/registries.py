"""MMAction2's registries, ``BaseTransform`` and ``Compose``, for the components that need no torch.

Once torch is loaded, each of these is MMAction2's own under another name. Until then they know only
the components that were registered here. See ``without_torch``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeVar

from mmslr.compat.after_import import after_import
from mmslr.compat.mmaction import repair_mmaction
from mmslr.compat.without_torch import finish_imports, torch_is_loaded

ClassT = TypeVar('ClassT', bound=type)


class LightRegistry:
    """The registry of this ``name`` in ``mmaction.registry``."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._classes: dict[str, type] = {}
        self._waiting: list[type] = []

    def register_module(self) -> Callable[[ClassT], ClassT]:
        def register(kind: ClassT) -> ClassT:
            self._classes[kind.__name__] = kind
            self._waiting.append(kind)
            if torch_is_loaded():
                hand_over_components()
            return kind

        return register

    def stand_in(self, kind: ClassT) -> ClassT:
        """Register a class that gives way to MMAction2's of the same name."""
        self._classes[kind.__name__] = kind
        return kind

    @property
    def module_dict(self) -> Mapping[str, Any]:
        return self.hand_over().module_dict if torch_is_loaded() else self._classes

    def build(self, config: Mapping[str, Any]) -> Any:
        if torch_is_loaded():
            return self.hand_over().build(config)
        arguments = dict(config)
        return self._classes[arguments.pop('type')](**arguments)

    def hand_over(self) -> Any:
        """MMAction2's registry, with every component of this one in it."""
        from mmaction import registry

        theirs = getattr(registry, self._name)
        while self._waiting:
            theirs.register_module(module=self._waiting.pop())
        return theirs


MODELS, TASK_UTILS, TRANSFORMS = REGISTRIES = tuple(
    map(LightRegistry, ('MODELS', 'TASK_UTILS', 'TRANSFORMS'))
)


class Transform(ABC):
    """A step of a pipeline. It counts as a ``BaseTransform`` of MMCV."""

    def __call__(self, results: dict[str, Any]) -> Any:
        return self.transform(results)

    @abstractmethod
    def transform(self, results: dict[str, Any]) -> Any: ...


def hand_over_components() -> None:
    from mmcv.transforms import BaseTransform

    BaseTransform.register(Transform)
    for registry in REGISTRIES:
        registry.hand_over()


def _catch_up() -> None:
    """Make MMAction2 as it would be if mmslr had imported it from the start."""
    from mmaction import registry as theirs
    from mmengine.registry import Registry

    repair_mmaction()
    hand_over_components()
    # A module of mmslr may be half imported now, so the rest waits until a name is looked up.
    for registry in vars(theirs).values():
        if isinstance(registry, Registry) and registry.parent is not None:
            own_imports = registry.import_from_location
            vars(registry)['import_from_location'] = partial(_import_components, own_imports)


def _import_components(import_theirs: Callable[[], None]) -> None:
    finish_imports()
    import_theirs()


if not torch_is_loaded():
    after_import('mmaction', _catch_up)


class Pipeline:
    """Steps in a row, each given as a config or as a function."""

    def __init__(self, steps: Iterable[Any]) -> None:
        self.transforms = [step if callable(step) else TRANSFORMS.build(step) for step in steps]

    def __call__(self, results: dict[str, Any]) -> Any:
        for step in self.transforms:
            results = step(results)
        return results


def compose(steps: Iterable[Any]) -> Pipeline:
    if not torch_is_loaded():
        return Pipeline(steps)
    from mmengine.dataset import Compose

    return Compose(list(steps))


def mmaction_scope() -> AbstractContextManager[Any]:
    if not torch_is_loaded():
        return nullcontext()
    from mmengine.registry import DefaultScope

    return DefaultScope.overwrite_default_scope('mmaction')
