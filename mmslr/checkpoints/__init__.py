"""The checkpoint format, and building a model from one."""

from typing import TYPE_CHECKING

from mmslr.checkpoints.format import Checkpoint, read_checkpoint, write_checkpoint
from mmslr.checkpoints.stored_config import without_pretrained
from mmslr.compat.without_torch import rest_on_first_use, torch_is_loaded

if TYPE_CHECKING or torch_is_loaded():
    from mmslr.checkpoints.building import build_model, load_state, restore_model
    from mmslr.checkpoints.pretrained import (
        fetch_pretrained,
        load_pretrained,
        shipped_encoder,
    )
else:
    __getattr__ = rest_on_first_use(__name__)

__all__ = [
    'Checkpoint',
    'build_model',
    'fetch_pretrained',
    'load_pretrained',
    'load_state',
    'read_checkpoint',
    'restore_model',
    'shipped_encoder',
    'without_pretrained',
    'write_checkpoint',
]
