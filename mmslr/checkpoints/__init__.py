"""The checkpoint format, and building a model from one. Importing it loads no torch."""

from mmslr.checkpoints.building import build_model, load_state, restore_model
from mmslr.checkpoints.format import Checkpoint, read_checkpoint, shipped_encoder, write_checkpoint
from mmslr.checkpoints.stored_config import without_pretrained

__all__ = [
    'Checkpoint',
    'build_model',
    'load_state',
    'read_checkpoint',
    'restore_model',
    'shipped_encoder',
    'without_pretrained',
    'write_checkpoint',
]
