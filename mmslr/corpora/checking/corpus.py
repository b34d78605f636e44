"""All the checks of one manifest."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mmslr.corpora.checking.footage import model_rate, read_footage
from mmslr.corpora.checking.labels import check_labels
from mmslr.corpora.checking.problems import CheckOptions, Problem
from mmslr.corpora.checking.shapes import check_shapes
from mmslr.corpora.checking.statistics import split_statistics
from mmslr.corpora.checking.training import training_fault
from mmslr.corpora.tabulating import format_table
from mmslr.safety import InputError
from mmslr.structures.held_out import NOTHING_TO_SPARE, choose_dev, describe_dev, lacks_dev
from mmslr.structures.manifest import Manifest, scan_manifest


@dataclass(frozen=True)
class Findings:
    """The problems by row, each split's statistics, and the rate that a model would learn at.

    ``notes`` say what training would do about a split that is missing.
    """

    problems: list[Problem]
    statistics: dict[str, dict[str, Any]]
    fps: float | None
    notes: list[str] = field(default_factory=list)

    @property
    def errors(self) -> int:
        return sum(problem.severity == 'error' for problem in self.problems)

    def describe(self) -> str:
        lines = [
            f'{_place(row, name)}: {severity}: {message}'
            for row, name, severity, _, message in self.problems
        ]
        splits = list(self.statistics.values())
        rows = (
            [key.replace('_', ' '), *('-' if s[key] is None else s[key] for s in splits)]
            for key in (splits[0] if splits else ())
        )
        rate = f'{self.fps:g}' if self.fps else 'unknown'
        return '\n'.join([
            *lines,
            *[''] * bool(lines),
            format_table(['', *self.statistics], rows),
            '',
            *self.notes,
            f'Frames per second: {rate}. Errors: {self.errors}. '
            f'Warnings: {len(lines) - self.errors}.',
        ])  # fmt: skip


def _place(row: int, name: str) -> str:
    """The clips of a folder have no rows."""
    return f'row {row} ({name})' if row and name else name or f'row {row}'


def check_manifest(
    path: str | Path, options: CheckOptions, encoding: str | None = None, fps: float | None = None
) -> Findings:
    manifest, faults = scan_manifest(path, encoding, fps)
    if not manifest.clips and not faults:
        raise InputError(f'{path}: the manifest has no rows. Add one for each clip.')
    options = replace(options, isolated=options.isolated or manifest.is_folder)
    footage, problems = read_footage(manifest.clips, options)
    rate = model_rate(footage)
    problems += (Problem(row, '', 'error', 'faulty-row', fault) for row, fault in faults)
    problems += check_labels(manifest.clips, options)
    if fault := training_fault(manifest):
        problems.append(fault)
    problems += check_shapes(footage, rate, options)
    statistics = split_statistics(manifest.clips, footage, rate, options)
    problems.sort(key=lambda problem: (problem.row, problem.severity))
    return Findings(problems, statistics, rate, _notes(manifest, options))


def _notes(manifest: Manifest, options: CheckOptions) -> list[str]:
    if not any(clip.split == 'train' for clip in manifest.clips):
        return ['With no train split, this corpus can be tested on, but not trained on.']
    if not lacks_dev(manifest):
        return []
    if dev := choose_dev(manifest.clips, options.isolated):
        return [f'With no dev split, training holds out {describe_dev(manifest.clips, dev)}.']
    return [f'Training is not scored: there is no dev split, and {NOTHING_TO_SPARE}.']
