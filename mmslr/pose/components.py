"""Building a component that a config names."""

import inspect
import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from mmslr.compat.registries import MODELS
from mmslr.safety import InputError

# These say where things are, or which files to write. They change no picture.
_INCIDENTAL = {'models', 'device', 'repo', 'python', 'root', 'checkpoints', 'depth'}
# Folders that were made before these settings existed were made with these values.
_AS_BEFORE = [('face', True)]


class Component:
    """A registry component of the pipeline. Building one runs nothing: its networks load on use."""

    # Its type and all its settings, with the defaults filled in.
    settings: dict[str, Any]

    def fetch_model_files(self) -> list[Path]:
        """Make sure that every file which this component needs is on this machine."""
        return []

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A worker builds its own, once, and so keeps its networks from clip to clip."""
        if 'settings' not in vars(self):
            return super().__reduce_ex__(protocol)
        return _shared_component, (type(self), json.dumps(self.settings, default=str))


@lru_cache(maxsize=4)
def _shared_component(kind: type[Component], settings: str) -> Component:
    return build_component(json.loads(settings), kind)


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


def decisive_settings(components: Mapping[str, Component]) -> dict[str, Any]:
    """The settings that decide what these components give, as JSON would hold them."""

    def essential(settings: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in settings.items() if key not in _INCIDENTAL}
        return {key: value for key, value in kept.items() if (key, value) not in _AS_BEFORE}

    text = json.dumps(
        {key: component.settings for key, component in components.items()}, default=str
    )
    return json.loads(text, object_hook=essential)
