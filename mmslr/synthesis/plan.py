"""Which clips of a corpus get new views (CanonSLR, table 2)."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmslr.safety import InputError
from mmslr.structures import FRONT, Clip
from mmslr.structures.manifest import split_name
from mmslr.structures.text import read_ids

SPLITS = ('train', 'dev', 'test')


def frontal_clips(clips: Sequence[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.view == FRONT and clip.video]


def draw_sample(clips: Sequence[Clip], sample: Mapping[str, int] | str, seed: int) -> list[Clip]:
    """The given number of clips from each split, or ``all``, in the corpus's order.

    A clip's rank comes from a hash of the seed and its id. So the sample is the same with any
    order of rows and any library's random numbers, and a larger one contains a smaller.
    """
    if str(sample).strip().lower() == 'all':
        return list(clips)
    ranked = sorted(clips, key=lambda clip: hashlib.sha256(f'{seed}:{clip.id}'.encode()).digest())
    chosen = {
        clip.id
        for split, count in _counts(sample).items()
        for clip in [clip for clip in ranked if clip.split == split_name(split)][:count]
    }
    return [clip for clip in clips if clip.id in chosen]


def _counts(sample: Mapping[str, int] | str) -> Mapping[str, int]:
    if isinstance(sample, Mapping):
        if all(isinstance(count, int) and count >= 0 for count in sample.values()):
            return sample
    elif match := re.fullmatch(
        r'(\d{1,9})[/,](\d{1,9})[/,](\d{1,9})', str(sample).replace(' ', '')
    ):
        return dict(zip(SPLITS, map(int, match.groups()), strict=True))
    raise InputError(f'"{sample}" is not a sample. Write all, or TRAIN/DEV/TEST as in 800/100/100.')


def listed_clips(clips: Sequence[Clip], path: Path, encoding: str | None = None) -> list[Clip]:
    """The clips whose ids a text file lists, one a line."""
    known = {clip.id for clip in clips}
    chosen = set(read_ids(path, known, 'a frontal video in the manifest', encoding))
    return [clip for clip in clips if clip.id in chosen]


def plan_views(
    clips: Sequence[Clip], chosen: Sequence[Clip], views_of: Callable[[str], Sequence[str]]
) -> dict[str, list[str]]:
    """The views to make of each chosen clip, by its id. A real camera's view is never replaced."""
    filmed, by_id = {(clip.source, clip.view) for clip in clips}, {clip.id: clip for clip in clips}
    plan = {}
    for clip in chosen:
        plan[clip.id] = [view for view in views_of(clip.id) if (clip.source, view) not in filmed]
        for view in plan[clip.id]:
            if taken := by_id.get(f'{clip.id}_{view}'):
                raise InputError(
                    f'{taken.where} has the id that view {view} of {clip.where} needs. Rename it.'
                )
    return plan


def view_clip(clip: Clip, view: str, video: Path, depth: Path | None = None) -> Clip:
    """The row of a new view. It inherits the labels, and nothing that describes the old file."""
    return replace(
        clip,
        id=clip.id if view == FRONT else f'{clip.id}_{view}',
        view=view, video=video, depth=depth,
        pose=None, layout='', fps=None, start=None, end=None, box=None, pixel_aspect=None,
    )  # fmt: skip
