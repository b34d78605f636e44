"""Saving results in the format that a file's name asks for."""

import importlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.media.elan.writing import DEFAULT_TIER, ElanFile, SignerTiers
from mmslr.media.overlay import Lettering, Overlay
from mmslr.media.subtitles import write_subtitles
from mmslr.recognition.recognizer import Result
from mmslr.safety import (
    InputError,
    atomic_path,
    check_outputs,
    replacing,
    require_extra,
    write_json,
)
from mmslr.safety.outputs import can_write_file, file_name, is_unedited
from mmslr.structures import Clip
from mmslr.structures.glosses import Proposal, TimedGloss
from mmslr.structures.manifest import files_of
from mmslr.structures.tables import write_table

NAME = '{name}'
_TABLES, _SUBTITLES, _VIDEOS = ('.json', '.csv'), ('.srt', '.vtt'), ('.mp4', '.mov', '.mkv')
_FORMATS = (*_TABLES, *_SUBTITLES, '.eaf', '.npz', *_VIDEOS)
_ARRAYS = ('frame_features', 'frame_times', 'logits', 'step_times', 'vocabulary')


def as_record(result: Result) -> dict[str, Any]:
    """A result as a JSON record. Only a corpus's clip has an ``id``."""
    row = {'id': result.clip.id} if result.clip.in_corpus else {}
    glosses = [gloss._asdict() for gloss in result.timed_glosses]
    record: dict[str, Any] = {**row, 'video': result.video, 'glosses': glosses}
    if result.none_of_these is not None:
        record['none_of_these'] = result.none_of_these
    if result.reason is not None:
        record['reason'] = result.reason
    if result.candidates is not None:
        record['candidates'] = [
            {'gloss': one.gloss, 'confidence': one.confidence} for one in result.candidates
        ]
    if result.n_best is not None:
        record['n_best'] = [
            {'glosses': list(glosses), 'score': score} for glosses, score in result.n_best
        ]
    return record


class Outputs:
    """Files for the results of ``clips``, checked before any of them is recognized.

    ``{name}`` in a path stands for a video's name without its extension, or a row's id. A path
    without it holds every result, which only JSON and CSV can. None may be a file of any of the
    clips, or one of the other ``inputs``.
    """

    def __init__(
        self,
        paths: Sequence[str | Path],
        clips: Sequence[Clip],
        into: str | Path | None = None,
        tier: str = DEFAULT_TIER,
        font: str | Path | None = None,
        inputs: Iterable[str | Path | None] = (),
    ) -> None:
        self._patterns, self._into, self._tier = list(map(str, paths)), into and str(into), tier
        self._lettering = Lettering(font)
        self.records: list[dict[str, Any]] = []
        if into and not self.has_elan:
            self._patterns.append(f'{str(into).removesuffix(".eaf")}.mmslr.eaf')
        if self._having(*_SUBTITLES):
            require_extra('pysubs2', 'annotation')
        if self.has_video:
            # Overlays use matplotlib's fonts. A light install lacks it, and should fail early.
            importlib.import_module('matplotlib')
        for pattern in self._patterns:
            self._check(pattern, clips)
        self._protect(clips, [*inputs, font, *files_of(clips), *map(self._source_of, clips)])

    @property
    def has_video(self) -> bool:
        return bool(self._having(*_VIDEOS))

    @property
    def has_elan(self) -> bool:
        return bool(self._having('.eaf'))

    def _protect(self, clips: Sequence[Clip], inputs: list[Any]) -> None:
        paths = {path_for(pattern, clip) for pattern in self._patterns for clip in clips}
        if existing := sorted(path for path in paths if path.is_file()):
            # What lies in a folder of frames is input too, unless it is an earlier result.
            folders = {os.path.realpath(path) for path in inputs if path and os.path.isdir(path)}
            inside = [path for path in existing if os.path.realpath(path.parent) in folders]
            check_outputs(existing, inputs + [path for path in inside if not is_unedited(path)])

    def _having(self, *suffixes: str) -> list[str]:
        return [pattern for pattern in self._patterns if suffix_of(pattern) in suffixes]

    def _check(self, pattern: str, clips: Sequence[Clip]) -> None:
        if suffix_of(pattern) not in _FORMATS:
            raise InputError(f'{pattern}: end the name in one of {", ".join(_FORMATS)}.')
        if NAME not in pattern and suffix_of(pattern) not in _TABLES and len(clips) > 1:
            example = Path(pattern).with_name(NAME + suffix_of(pattern))
            raise InputError(f"{pattern} can hold one video's result. Write '{example}' instead.")
        owners: dict[Path, Clip] = {}
        for clip in clips:
            path = path_for(pattern, clip)
            if NAME in pattern and owners.setdefault(path, clip) != clip:
                raise InputError(
                    f'{owners[path].id} and {clip.id} would both be saved as {path}. Rename one, '
                    'or give them ids in a manifest.'
                )
            if not can_write_file(path):
                raise InputError(f'Cannot write a file at {path}. Choose another place.')
            if suffix_of(pattern) == '.eaf':
                self._elan_file(path, clip)

    def _source_of(self, clip: Clip) -> Path | None:
        return path_for(self._into, clip) if self._into else None

    def _elan_file(self, path: Path, clip: Clip) -> ElanFile:
        return ElanFile(path, clip.video or clip.depth, self._tier, self._source_of(clip))

    def add(self, *results: Result) -> list[Path]:
        """Write the files that are one recording's alone, and return them.

        It has a result for each signer. A file that can hold only one gets that of the main signer.
        """
        self.records += _as_records(results)
        paths = [path_for(p, results[0].clip) for p in self._patterns if not _is_shared(p)]
        for path in paths:
            self._write(path, results)
        return paths

    def finish(self) -> list[Path]:
        """Write the files that hold every result. With none, earlier files stay as they are."""
        paths = [Path(p) for p in self._patterns if _is_shared(p) and self.records]
        for path in paths:
            _write_records(path, self.records)
        return paths

    def _write(self, path: Path, results: Sequence[Result]) -> None:
        suffix, result = suffix_of(path), max(results, key=_amount_of_signing)
        glosses = _on_timeline(result)
        if suffix in _TABLES:
            _write_records(path, _as_records(results))
        elif suffix == '.npz':
            arrays = {key: getattr(result, key) for key in _ARRAYS}
            with replacing(path), atomic_path(path) as partial, partial.open('wb') as file:
                np.savez(file, **{key: array for key, array in arrays.items() if array is not None})
        elif suffix in _VIDEOS:
            overlay = Overlay(result.clip, self._lettering, result.media, result.keypoints)
            overlay.write(path, glosses)
        elif not result.in_seconds:
            raise InputError(f'{path} needs seconds, and {result.video} has no rate. Pass --fps.')
        elif suffix in _SUBTITLES:
            write_subtitles(path, glosses)
        else:
            elan = self._elan_file(path, result.clip)
            elan.add_signers([_as_tiers(one, is_alone=len(results) == 1) for one in results])
            elan.save()


def _as_records(results: Sequence[Result]) -> list[dict[str, Any]]:
    """The records of one recording. Those of several signers say whose they are."""
    records = [as_record(result) for result in results]
    for record, result in zip(records, results, strict=True):
        if len(results) > 1:
            record.update(signer=result.clip.signer, box=result.clip.box)
    return records


def _as_tiers(result: Result, is_alone: bool) -> SignerTiers:
    signs = [Proposal(gloss.start, gloss.end, gloss.gloss) for gloss in _on_timeline(result)]
    # Several signers are only numbered, and the file may know them by their boxes already.
    return SignerTiers(result.clip.box, signs, participant=result.clip.signer if is_alone else '')


def _on_timeline(result: Result) -> Sequence[TimedGloss]:
    """An isolated sign's glosses are rivals for one span, and only the best goes on a timeline."""
    return result.timed_glosses[: None if result.candidates is None else 1]


def _amount_of_signing(result: Result) -> float:
    return sum((gloss.end - gloss.start) * gloss.confidence for gloss in _on_timeline(result))


def suffix_of(path: str | Path) -> str:
    return Path(path).suffix.lower()


def _is_shared(pattern: str) -> bool:
    return NAME not in pattern and suffix_of(pattern) in _TABLES


def path_for(pattern: str, clip: Clip) -> Path:
    source = Path(clip.id).absolute()
    name = clip.id if clip.in_corpus else source.name if source.is_dir() else source.stem
    return Path(pattern.replace(NAME, file_name(name)))


def _write_records(path: Path, records: list[dict[str, Any]]) -> None:
    if suffix_of(path) == '.json':
        with replacing(path):
            write_json(path, records)
        return
    names = ['id', 'video'] if any('id' in record for record in records) else ['video']
    whose = ['signer', 'box'] if any('signer' in record for record in records) else []
    rows = (
        [*_cells(record, names), *map(str, gloss.values()), *_cells(record, whose)]
        for record in records
        for gloss in record['glosses']
    )
    with replacing(path):
        write_table(path, [*names, *TimedGloss._fields, *whose], rows)


def _cells(record: dict[str, Any], names: list[str]) -> list[str]:
    """A box is written as a manifest has it."""
    cells = record | {'box': ' '.join(map(str, record.get('box', ())))}
    return [cells.get(name, '') for name in names]
