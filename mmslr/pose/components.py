"""Building a component that a config names."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from mmaction.registry import MODELS

from mmslr.safety import InputError


class Component:
    """A registry component of the pipeline. Building one runs nothing: its networks load on use."""

    # Its type and all its settings, with the defaults filled in.
    settings: dict[str, Any]

    def fetch_model_files(self) -> list[Path]:
        """Make sure that every file which this component needs is on this machine."""
        return []


ComponentT = TypeVar('ComponentT', bound=Component)


def build_component(config: Mapping[str, Any] | str | None, kind: type[ComponentT]) -> ComponentT:
    # `MODELS.build` would first import all of MMAction2's networks, which takes seconds a worker.
    known = {
        name: component
        for name, component in MODELS.module_dict.items()
        if inspect.isclass(component) and issubclass(component, kind)
    }
    settings = dict(config) if isinstance(config, Mapping) else {'type': config}
    name = str(settings.pop('type', None))
    if name not in known:
        raise InputError(
            f'The config names "{name}" as a {kind.__name__}. Write dict(type=...) with one of '
            f'{", ".join(sorted(known))}, or register yours through custom_imports.'
        )
    signature = inspect.signature(known[name])
    try:
        bound = signature.bind(**settings)
    except TypeError as error:
        raise InputError(
            f'{name} in the config: {error}. Its settings are '
            f'{", ".join(signature.parameters) or "none"}.'
        ) from error
    bound.apply_defaults()
    component = known[name](**settings)
    component.settings = {'type': name, **bound.arguments}
    return component
