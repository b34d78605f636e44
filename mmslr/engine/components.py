"""Telling what a component is before it is built."""

from collections.abc import Mapping
from typing import Any

from mmengine.registry import Registry


def builds(config: Mapping[str, Any], kind: type, registry: Registry) -> bool:
    """Whether a component's config names ``kind`` or a subclass of it."""
    named = config['type']
    found = registry.get(named) if isinstance(named, str) else named
    return isinstance(found, type) and issubclass(found, kind)
