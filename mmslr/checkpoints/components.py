"""Telling what a component is before it is built."""

from collections.abc import Iterable, Mapping
from typing import Any

from mmengine.registry import Registry


def component_class(config: Any, registry: Registry) -> Any:
    """What a component's config names, or ``None`` if the registry does not know it."""
    if not isinstance(config, Mapping):
        return type(config)
    named = config.get('type')
    return registry.get(named) if isinstance(named, str) else named


def builds(config: Mapping[str, Any], kind: type, registry: Registry) -> bool:
    """Whether a component's config names ``kind`` or a subclass of it."""
    found = component_class(config, registry)
    return isinstance(found, type) and issubclass(found, kind)


def listed(configs: Any) -> Iterable[Any]:
    """A setting that takes one component, a list of them, or none."""
    return [configs] if isinstance(configs, Mapping) else configs or ()
