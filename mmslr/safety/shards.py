"""This process's place among those that torchrun or Slurm started."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from mmslr.safety import InputError

Item = TypeVar('Item')

# The rank and the count. Slurm sets its count only under srun, and not in a batch script.
_LAUNCHERS = (('RANK', 'WORLD_SIZE'), ('SLURM_PROCID', 'SLURM_STEP_NUM_TASKS'))


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> 'Shard':
        match = re.fullmatch(r'(\d{1,9})/(\d{1,9})', text.strip())
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f'"{text}" is not a shard. Write INDEX/COUNT from 0, such as 0/4.')
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def of_launcher(cls) -> 'Shard':
        for rank, count in _LAUNCHERS:
            if rank in os.environ and count in os.environ:
                return cls.parse(f'{os.environ[rank]}/{os.environ[count]}')
        return cls()

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]


def own_gpu() -> int | None:
    """Which of the visible GPUs is this process's to use."""
    import torch

    local_rank = int(os.environ.get('LOCAL_RANK') or os.environ.get('SLURM_LOCALID') or 0)
    return local_rank % count if (count := torch.cuda.device_count()) else None


def own_cores() -> int:
    """The cores that this process may use, less those of torchrun's other ranks."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count()
    return max((cores or 1) // int(os.environ.get('LOCAL_WORLD_SIZE') or 1), 1)
