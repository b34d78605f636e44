"""Errors and limits, safe reading and writing of files, notices, and worker processes."""

from mmslr.safety.errors import InputError, NobodyFound, require_extra
from mmslr.safety.outputs import atomic_path, check_outputs, replacing, write_json, write_text

__all__ = [
    'InputError',
    'NobodyFound',
    'atomic_path',
    'check_outputs',
    'replacing',
    'require_extra',
    'write_json',
    'write_text',
]
