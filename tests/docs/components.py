"""Every component that mmslr registers, by its name."""

from mmaction import registry
from mmengine.registry import Registry

import mmslr.apis.inferencer  # noqa: F401
import mmslr.plugin  # noqa: F401

COMPONENTS = {
    name: component
    for table in vars(registry).values()
    if isinstance(table, Registry)
    for name, component in table.module_dict.items()
    if component.__module__.startswith('mmslr.')
}
