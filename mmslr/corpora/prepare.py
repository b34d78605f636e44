"""From a reader's clips to a manifest on disk, with a table of each split's counts."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mmslr.corpora.release import Release
from mmslr.safety import InputError, check_outputs, replacing
from mmslr.safety.notices import some
from mmslr.structures import Clip, write_manifest
from mmslr.structures.manifest import MEDIA_COLUMNS
from mmslr.structures.tables import write_table

if TYPE_CHECKING:
    from mmslr.corpora.pack import PackOptions

_USUAL_SPLITS = {'train': 0, 'dev': 1, 'test': 2}

_MISSING_LIST = 'missing_clips.csv'
_MISSING_SHOWN = 10


class Preparation:
    """A release, compared with what is on disk."""

    def __init__(self, release: Release) -> None:
        if not release.clips:
            raise InputError(' '.join([f'{release.name}: no clip was found.', *release.notes[:5]]))
        for name, count in Counter(clip.id for clip in release.clips).items():
            if count > 1 or not name:
                raise InputError(
                    f'{release.name}: the labels give {count} clips the id "{name}". Remove the '
                    'repeated rows, or any second copy of a label file.'
                )
        self.release = release
        self.missing = {clip.id: path for clip in release.clips if (path := _missing_file(clip))}

    def describe(self) -> str:
        release, rows = self.release, []
        for split in in_split_order({*release.official_counts, *(c.split for c in release.clips)}):
            clips = [clip for clip in release.clips if clip.split == split]
            labels = {g for c in clips for g in ([c.gloss] if release.isolated else c.glosses) if g}
            official = [release.official_counts.get(split, '-')] * bool(release.official_counts)
            missing = sum(clip.id in self.missing for clip in clips)
            rows.append([split, len(clips), *official, missing, len(labels)])
        header = ['clips', *['official'] * bool(release.official_counts), 'missing', 'vocabulary']
        lines = [*release.notes, format_table([release.name, *header], rows)]
        by_file: dict[Path, list[str]] = {}
        for name, path in self.missing.items():
            by_file.setdefault(path, []).append(name)
        shown = list(by_file.items())[:_MISSING_SHOWN]
        return '\n'.join(lines + [f'Missing: {some(names, 1)} ({path})' for path, names in shown])

    def write(
        self,
        folder: Path,
        if_missing: Literal['stop', 'allow', 'drop'] = 'stop',
        pack: 'PackOptions | None' = None,
    ) -> Path:
        """Write ``manifest.csv``, and the list of any missing clips beside it."""
        manifest, missing_list = folder / 'manifest.csv', folder / _MISSING_LIST
        check_outputs([manifest])
        clips: Sequence[Clip] = self.release.clips
        present = [clip for clip in clips if clip.id not in self.missing]
        with replacing(missing_list):
            self._list_missing(missing_list)
        if self.missing and (if_missing == 'stop' or (if_missing == 'drop' and not present)):
            raise InputError(
                f'{len(self.missing)} of {len(clips)} clips are missing, such as '
                f'{next(iter(self.missing.values()))}; {missing_list} lists them. '
                'Complete the download, or write the manifest with their rows (--allow-missing) '
                'or without them (--drop-missing).'
            )
        if if_missing == 'drop':
            clips = present
        if pack:
            from mmslr.corpora.pack import pack_clips  # Loads the video libraries.

            packed = {clip.id: clip for clip in pack_clips(present, folder, pack)}
            clips = [packed.get(clip.id, clip) for clip in clips]
        with replacing(manifest):
            write_manifest(manifest, clips)
        return manifest

    def _list_missing(self, path: Path) -> None:
        if self.missing:
            clips = (clip for clip in self.release.clips if clip.id in self.missing)
            rows = ((clip.id, clip.split, str(self.missing[clip.id])) for clip in clips)
            write_table(path, ('id', 'split', 'file'), rows)
        elif os.path.isfile(path):
            path.unlink()


def in_split_order(splits: Iterable[str]) -> list[str]:
    return sorted(splits, key=lambda split: (_USUAL_SPLITS.get(split, len(_USUAL_SPLITS)), split))


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(map(str, row)) for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return '\n'.join(
        '  '.join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )


def _missing_file(clip: Clip) -> Path | None:
    paths = (getattr(clip, column) for column in MEDIA_COLUMNS)
    return next((path for path in paths if path and not os.path.exists(path)), None)
