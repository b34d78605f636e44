"""The checkpoint format, and building a model from one."""

from mmslr.checkpoints.building import build_model, load_state, restore_model
from mmslr.checkpoints.format import Checkpoint, read_checkpoint, write_checkpoint
from mmslr.checkpoints.pretrained import (
    fetch_pretrained,
    load_pretrained,
    shipped_encoder,
    without_pretrained,
)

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
