"""Making a lab's glosses into a vocabulary: a table of replacements, and dropping rare ones."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import Clip
from mmslr.structures.tables import read_table
from mmslr.structures.text import normal_text


def read_gloss_map(path: Path, encoding: str | None) -> dict[str, str]:
    """An empty replacement removes the gloss."""
    replacements: dict[str, str] = {}
    for row, cells in read_table(path, ('gloss', 'replacement'), encoding).rows():
        gloss, replacement = normal_text(cells['gloss']), normal_text(cells['replacement'])
        if replacements.setdefault(gloss, replacement) != replacement:
            raise InputError(f'{path}, row {row}: "{gloss}" has two replacements. Keep one.')
    return replacements


def unused_replacements(path: Path, replacements: Mapping[str, str], texts: set[str]) -> list[str]:
    """A lab's map may cover more than these ``texts``, so only a misspelling is an error."""
    known = texts | {text.replace(' ', '_') for text in texts}
    unused = [gloss for gloss in replacements if gloss not in known]
    unmapped = {_letters_of(text): text for text in texts if text not in replacements}
    targets = set(replacements.values())
    for gloss in unused:
        if (meant := unmapped.get(_letters_of(gloss))) and meant not in targets:
            raise InputError(f'{path}: "{gloss}" matches no annotation. Did you mean "{meant}"?')
    if unused and len(unused) == len(replacements):
        raise InputError(f'{path}: none of its glosses is in these tiers, such as "{unused[0]}".')
    return [f'{path}: no annotation matches {some(unused, 20)}.'] if unused else []


def _letters_of(gloss: str) -> str:
    return gloss.casefold().replace('_', ' ').replace('-', ' ')


def drop_rare_glosses(clips: list[Clip], min_count: int) -> tuple[list[Clip], list[str]]:
    """Drop them from train only. Other splits keep them, or their WER would be too low."""
    sentences = {clip.source: clip.glosses for clip in clips if clip.split == 'train'}
    counts = Counter(gloss for sentence in sentences.values() for gloss in sentence)
    rare = {gloss for gloss, count in counts.items() if count < min_count}
    if not rare:
        return clips, []
    kept = [
        replace(clip, gloss=' '.join(gloss for gloss in clip.glosses if gloss not in rare))
        if clip.split == 'train'
        else clip
        for clip in clips
    ]
    note = (
        f'{len(rare)} of {len(counts)} glosses occur fewer than {min_count} times in train, and '
        f'are left out of its labels: {some(sorted(rare))}.'
    )
    return [clip for clip in kept if clip.gloss], [note]
