"""WLASL: isolated signs of American Sign Language."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmslr.corpora.release import Release, existing_root, read_json, require_base
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import Clip
from mmslr.structures.manifest import split_name
from mmslr.structures.text import normal_text

_PATTERNS = ('WLASL_v*.json', 'asl[0-9]*.json')
# The download script fills the first. The authors' complete archive unpacks to WLASL2000.
_VIDEO_FOLDERS = ('videos', 'WLASL2000', 'data/WLASL2000')
_COUNTS = {
    100: {'train': 1442, 'dev': 338, 'test': 258},
    300: {'train': 3549, 'dev': 900, 'test': 668},
    1000: {'train': 8974, 'dev': 2318, 'test': 1876},
    2000: {'train': 14289, 'dev': 3916, 'test': 2878},
}


def read_wlasl(
    root: str | Path, encoding: str | None = None, classes: int | None = None, boxes: bool = False
) -> Release:
    """``classes`` keeps the first glosses, as WLASL100 does.

    ``boxes`` crops to the signer, and is right only for videos at their original size.
    """
    root = existing_root(root)
    labels = root if root.is_file() else _find_labels(root, classes)
    places = [base / name for base in (*labels.parents[:2], root) for name in _VIDEO_FOLDERS]
    videos = max(places, key=lambda folder: sum(1 for _ in folder.glob('*.mp4')))
    entries = read_json(labels, encoding)
    try:
        if classes and classes > len(entries):
            raise InputError(f'{labels}: it has only {len(entries)} glosses. Lower --classes.')
        entries = entries[:classes]
        clips = [clip for entry in entries for clip in _clips(entry, videos, boxes)]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f'{labels}: not a list of WLASL glosses ({error!r}). Name WLASL_v0.3.json.'
        ) from error
    return Release(f'WLASL{len(entries)}', clips, _COUNTS.get(len(entries), {}), isolated=True)


def _find_labels(root: Path, classes: int | None) -> Path:
    base = require_base(root, 'WLASL', *_PATTERNS)
    if whole := sorted(base.glob(_PATTERNS[0])):
        return whole[-1]
    subsets = sorted(base.glob(f'asl{classes}.json')) or sorted(base.glob(_PATTERNS[1]))
    if len(subsets) > 1:
        names = some(path.name for path in subsets)
        raise InputError(f'{base}: it holds {names}. Choose one with --classes.')
    return subsets[0]


def _clips(entry: dict[str, Any], videos: Path, boxes: bool) -> Iterator[Clip]:
    for instance in entry['instances']:
        name, box = str(instance['video_id']), None
        if boxes:
            left, top, right, bottom = map(int, instance['bbox'])
            box = left, top, right - left, bottom - top
        # No span, since the official script has already cut each video to frame_start..frame_end.
        yield Clip(
            name,
            normal_text(entry['gloss']),
            split_name(instance['split']),
            video=videos / f'{name}.mp4',
            signer=str(instance.get('signer_id', '')),
            box=box,
        )
