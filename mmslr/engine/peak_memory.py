"""The most memory in use since a reset: that of a GPU's tensors, or of the whole process."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import torch


def peak_mb(device: str) -> int | None:
    """``None`` on a CPU outside Linux."""
    if device != 'cpu':
        return torch.cuda.max_memory_allocated(device) >> 20
    status = Path('/proc/self/status').read_text() if sys.platform == 'linux' else ''
    found = re.search(r'VmHWM:\s*(\d+) kB', status)
    return int(found[1]) >> 10 if found else None


def reset_peak(device: str) -> None:
    if device != 'cpu':
        torch.cuda.reset_peak_memory_stats(device)
        return
    with suppress(OSError):
        Path('/proc/self/clear_refs').write_text('5')
