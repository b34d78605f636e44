"""Importing MMAction2, whose 1.2.0 wheel needs repairs. Those can go with a later release."""

import functools
import gc
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from mmslr.safety import InputError
from mmslr.safety.errors import full_install_needed


@functools.cache
def load_plugin() -> None:
    """Import ``mmslr.plugin``, and so torch, for a job that cannot do without them."""
    try:
        with collector_paused():
            importlib.import_module('mmslr.plugin')
    except ModuleNotFoundError as error:
        if str(error.name).partition('.')[0] not in ('torch', 'mmaction'):
            raise
        raise full_install_needed('torch and MMAction2') from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing torch makes a million lasting objects, which Python would walk again and again."""
    if not gc.isenabled() or gc.get_freeze_count():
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


def repair_mmaction() -> None:
    """Call this before ``mmaction.models`` is imported."""
    _require_opencv()
    _supply_drn()
    _skip_broken_multimodal()
    # mmcv-lite advises installing its compiled operators, which mmslr never uses.
    warnings.filterwarnings('ignore', 'Fail to import ``MultiScaleDeformableAttention``')
    # Every process of a distributed run would print these, and a user can act on neither.
    warnings.filterwarnings('ignore', 'Setting MKL_NUM_THREADS', module='mmengine')
    warnings.filterwarnings('ignore', '`broadcast_buffers` is deprecated', module='mmengine')


def _require_opencv() -> None:
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        raise InputError(
            f'OpenCV does not load ({error}). On Debian or Ubuntu, run: '
            'apt-get install libgl1 libglib2.0-0'
        ) from error


def _supply_drn() -> None:
    """The wheel lacks the package of the DRN localizer, but imports it."""
    import mmaction

    name = 'mmaction.models.localizers.drn'
    if name in sys.modules or (Path(mmaction.__path__[0]) / 'models/localizers/drn').is_dir():
        return

    class DRN:
        def __init__(self, *args: object, **kwargs: object) -> None:
            raise ImportError('The MMAction2 wheel has no DRN. Install MMAction2 from source.')

    module = ModuleType(f'{name}.drn')
    vars(module)['DRN'] = DRN
    sys.modules.update({name: ModuleType(name), module.__name__: module})


def _skip_broken_multimodal() -> None:
    """With transformers installed, MMAction2 imports VindLU, which needs more than that."""
    from mmaction.utils import dependency

    if not dependency.WITH_MULTIMODAL:
        return
    if importlib.util.find_spec('timm') is None:
        dependency.WITH_MULTIMODAL = False
        return
    try:
        from transformers.modeling_utils import apply_chunking_to_forward  # noqa: F401
    except ImportError:
        dependency.WITH_MULTIMODAL = False
