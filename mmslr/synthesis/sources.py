"""What a command reads, and the folder that it fills."""

import json
import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mmslr.media import open_frames
from mmslr.safety import InputError, check_outputs, replacing, write_json
from mmslr.safety.outputs import file_name, refuse_overwrites
from mmslr.structures import Clip, read_manifest, write_manifest
from mmslr.structures.sign_folders import MANIFEST_NAME, is_corpus_folder

Paths = str | Path | Sequence[str | Path]

_TABLES = ('.csv', '.tsv', '.txt', '.xlsx', '.xls', '.xlsm', '.ods')

_OWN_FILES = (MANIFEST_NAME, 'quality.csv', 'sample.txt', 'synthesis.json', 'pose.json')


@dataclass(frozen=True)
class Sources:
    """What a command was given: a manifest, a folder of signs, or some videos.

    ``manifest`` is ``None`` for videos that were named one by one.
    """

    clips: Sequence[Clip]
    manifest: Path | None

    @classmethod
    def read(cls, source: Paths, out: Path, encoding: str | None, fps: float | None) -> 'Sources':
        paths = [Path(source)] if isinstance(source, str | Path) else list(map(Path, source))
        paths = [
            path / MANIFEST_NAME if os.path.isfile(path / MANIFEST_NAME) else path for path in paths
        ]
        tables = [path for path in paths if _is_table(path) or is_corpus_folder(path)]
        if not tables:
            return cls(_video_clips(paths, fps), None)
        if len(paths) > 1:
            raise InputError(f'{tables[0]}: name either one corpus or some videos.')
        if tables[0].resolve() == (out / MANIFEST_NAME).resolve():
            raise InputError(f'{tables[0]}: the result would replace it. Choose another --out.')
        return cls(read_manifest(tables[0], encoding, fps).clips, tables[0])

    def check_outputs(self, out: Path, files: Iterable[Path]) -> None:
        """Stop before any work if one of ``files`` is an input, or edits would be lost."""
        inputs = [path for clip in self.clips for path in (clip.video, clip.depth, clip.pose)]
        refuse_overwrites(files, [self.manifest, *inputs])
        if self.manifest:
            check_outputs([out / MANIFEST_NAME], [self.manifest])

    def write_result(self, out: Path, clips: Sequence[Clip]) -> Path:
        """Videos add to the manifest of earlier runs, and keep any labels typed into it."""
        path = out / MANIFEST_NAME
        if self.manifest is None and path.is_file():
            earlier, redone = read_manifest(path).clips, {clip.id for clip in self.clips}
            by_id, rows = {clip.id: clip for clip in earlier}, []
            for clip in clips:
                typed = by_id.get(clip.id) or by_id.get(clip.source) or clip
                labels = replace(clip, gloss=typed.gloss, split=typed.split, signer=typed.signer)
                rows.append(replace(labels, extra={**typed.extra, **clip.extra}))
            clips = [clip for clip in earlier if clip.source not in redone] + rows
        with replacing(path):
            write_manifest(path, clips)
        return path


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLES and not path.is_dir()


def _video_clips(paths: Sequence[Path], fps: float | None) -> list[Clip]:
    clips: dict[str, Clip] = {}
    for path in dict.fromkeys(Path(os.path.abspath(path)) for path in paths):
        open_frames(path, fps=fps)
        name = unicodedata.normalize('NFC', path.name if path.is_dir() else path.stem).strip()
        if name in clips:
            raise InputError(
                f'{clips[name].video} and {path} would both be named "{name}". Rename one, or '
                'list them in a manifest.'
            )
        clips[name] = Clip(name, video=path, fps=fps if path.is_dir() else None)
    return list(clips.values())


def claim_folder(record: Path, settings: Mapping[str, Any], overwrite: bool) -> None:
    """Save the settings as ``record``, so that results of different settings never mix.

    Without ``overwrite``, their ``recipe`` must equal that of any earlier run.
    """
    out, earlier = record.parent, None
    remedy = 'Choose another --out, or pass --overwrite to replace its results.'
    if os.path.isfile(record):
        try:
            earlier = json.loads(record.read_bytes())
            changes = _changes(earlier['recipe'], settings['recipe'], '')
        except (OSError, ValueError, KeyError, TypeError):
            changes = [f'{record.name} is damaged']
        if changes and not overwrite:
            raise InputError(f'{out} was made with other settings ({"; ".join(changes)}). {remedy}')
    elif os.path.exists(out / MANIFEST_NAME) and not overwrite:
        raise InputError(f'{out} already holds a {MANIFEST_NAME} from elsewhere. {remedy}')
    if earlier != settings:
        write_json(record, settings)


def clip_folder(out: Path, clip: Clip) -> Path:
    name = file_name(clip.id)
    return out / (name.replace('.', '%2E') if name.lower() in _OWN_FILES else name)


def _changes(old: Any, new: Any, name: str) -> list[str]:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return [f'{name[1:]} was {old}, and is now {new}'] if old != new else []
    keys = ['type'] if old.get('type') != new.get('type') else old | new
    return [c for key in keys for c in _changes(old.get(key), new.get(key), f'{name}.{key}')]
