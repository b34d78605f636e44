"""Importing this module registers every component in the registries of MMAction2."""

import mmaction.registry

from mmslr.checkpoints.weights import make_loading_safe
from mmslr.compat.mmaction import repair_mmaction
from mmslr.compat.mmengine import log_to_standard_error
from mmslr.components import COMPONENTS, classes_in
from mmslr.structures.config_files import allow_shipped_bases

repair_mmaction()
make_loading_safe()
log_to_standard_error()
allow_shipped_bases()

for registry, table in COMPONENTS.items():
    for component in classes_in(table):
        getattr(mmaction.registry, registry).register_module(module=component)

# The components that need torch register as they are imported.
import mmslr.datasets  # noqa: E402
import mmslr.engine  # noqa: E402
import mmslr.models  # noqa: E402, F401
