"""Making a lab's glosses into a vocabulary."""

from collections import Counter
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


def drop_rare_glosses(clips: list[Clip], min_count: int) -> tuple[list[Clip], list[str]]:
    """Only from train: other splits keep them as errors, or their WER would flatter the model."""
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
