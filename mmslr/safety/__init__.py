"""Errors, limits, atomic writes, and outputs that replace nobody's work."""

from mmslr.safety.atomic import atomic_path, write_json, write_text
from mmslr.safety.errors import InputError, require_extra
from mmslr.safety.outputs import check_outputs, replacing

__all__ = [
    'InputError',
    'atomic_path',
    'check_outputs',
    'replacing',
    'require_extra',
    'write_json',
    'write_text',
]
