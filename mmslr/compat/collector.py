"""torch and OpenMMLab make a million lasting objects as they load.

Python's collector walks them again and again meanwhile, and once more at exit, for a second or
two in all. This can go with a Python whose collector is incremental.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

from mmslr.compat.without_torch import torch_is_loaded


@contextmanager
def loading_torch() -> Iterator[None]:
    """Pause the collector for a block that is the first to import torch."""
    if torch_is_loaded() or not gc.isenabled() or gc.get_freeze_count():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        # This makes the new objects old, with no walk.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def skip_collection_at_exit() -> None:
    """For a command, which closes its own files. The system takes the memory back."""
    atexit.register(gc.freeze)
