"""Assigning whole signers or recordings to train, dev and test."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mmslr.media.elan.documents import matches
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import Clip

_HELD_OUT_SHARE = 0.1


def split_clips(
    clips: list[Clip], unit: str | None, named: Mapping[str, Sequence[str]], seats: set[str]
) -> tuple[list[Clip], list[str]]:
    """The clips with their splits, and a note.

    Args:
        unit: ``signer`` or ``recording``. By default signers, if three or more people are named.
        named: Patterns for dev and test.
        seats: The signers' names that mmslr made up, which do not say who a person is.
    """
    signers = {clip.signer for clip in clips}
    are_people = all(signers) and signers.isdisjoint(seats)
    unit = unit or ('signer' if len(signers) > 2 and are_people else 'recording')
    if unit == 'signer':
        _check_signers(clips, seats)
    units = {c.source: c.signer if unit == 'signer' else c.extra['recording'] for c in clips}
    sizes: Counter[str] = Counter()
    for source, glosses in {clip.source: clip.glosses for clip in clips}.items():
        sizes[units[source]] += len(glosses)
    splits = assign_splits(sizes, named)
    held_out = '; '.join(
        f'{split}: {some(sorted(u for u in splits if splits[u] == split), 10) or "none"}'
        for split in ('dev', 'test')
    )
    clips = [replace(clip, split=splits[units[clip.source]]) for clip in clips]
    return clips, [f'Split by {unit}. {held_out}.']


def _check_signers(clips: Sequence[Clip], seats: set[str]) -> None:
    remedy = "Set the tiers' participant in ELAN, or pass --split-by recording."
    recordings: dict[str, str] = {}
    for clip in clips:
        recording = clip.extra['recording']
        if not clip.signer:
            raise InputError(f'{recording}: its gloss tiers name no signer. {remedy}')
        if clip.signer in seats and recordings.setdefault(clip.signer, recording) != recording:
            raise InputError(
                f'{recording}: mmslr made up the name {clip.signer}, who need not be the person '
                f'of that name in {recordings[clip.signer]}. {remedy}'
            )


def assign_splits(sizes: Mapping[str, int], named: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """``named`` has patterns for dev and test. With none, each gets a tenth of the glosses."""
    held_out = (
        _splits_by_name(list(sizes), named) if any(named.values()) else _splits_by_size(sizes)
    )
    return {unit: held_out.get(unit, 'train') for unit in sizes}


def _splits_by_name(units: list[str], named: Mapping[str, Sequence[str]]) -> dict[str, str]:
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


def _splits_by_size(sizes: Mapping[str, int]) -> dict[str, str]:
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
