"""Whole signers or recordings to train, dev and test."""

import hashlib
from collections.abc import Mapping, Sequence

from mmslr.corpora.elan.cameras import matches
from mmslr.safety import InputError
from mmslr.safety.notices import some

_HELD_OUT_SHARE = 0.1


def assign_splits(sizes: Mapping[str, int], named: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """``named`` has patterns for dev and test. With none, each gets a tenth of the glosses."""
    held_out = _as_named(list(sizes), named) if any(named.values()) else _by_size(sizes)
    return {unit: held_out.get(unit, 'train') for unit in sizes}


def _as_named(units: list[str], named: Mapping[str, Sequence[str]]) -> dict[str, str]:
    splits: dict[str, str] = {}
    for split, patterns in named.items():
        for pattern in patterns:
            chosen = [unit for unit in units if matches(unit, pattern)]
            if not chosen:
                raise InputError(
                    f'--{split} {pattern} matches none of {some(units, 20)}. Correct it, or '
                    '--split-by.'
                )
            for unit in chosen:
                if splits.setdefault(unit, split) != split:
                    raise InputError(f'"{unit}" is in both --dev and --test. Keep it in one.')
    return splits


def _by_size(sizes: Mapping[str, int]) -> dict[str, str]:
    # An order that looks random, and is the same on every machine.
    free = sorted(sizes, key=lambda unit: hashlib.sha256(unit.encode()).digest())
    target = _HELD_OUT_SHARE * sum(sizes.values())
    splits: dict[str, str] = {}
    for split in ('dev', 'test')[: max(len(free) - 1, 0)]:
        chosen, size = [], 0
        for unit in free:
            if size + sizes[unit] / 2 < target:
                chosen.append(unit)
                size += sizes[unit]
        splits |= dict.fromkeys(chosen or [min(free, key=sizes.__getitem__)], split)
        free = [unit for unit in free if unit not in splits]
    return splits
