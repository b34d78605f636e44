"""Importing this module registers every component in the registries of MMAction2."""

from mmslr.compat.config_bases import allow_shipped_bases
from mmslr.compat.loading import make_loading_safe
from mmslr.compat.logging import log_to_standard_error
from mmslr.compat.mmaction import repair_mmaction
from mmslr.compat.without_torch import import_in_full

repair_mmaction()
make_loading_safe()
log_to_standard_error()
allow_shipped_bases()
# An ONNX model may have been opened before, without torch.
import_in_full('mmslr.checkpoints')
import_in_full('mmslr.datasets')

import mmslr.engine  # noqa: E402
import mmslr.evaluation  # noqa: E402
import mmslr.models  # noqa: E402
import mmslr.synthesis.pipeline  # noqa: E402
import mmslr.visualization.hook  # noqa: E402, F401
