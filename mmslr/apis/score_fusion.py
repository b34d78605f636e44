"""Fusing saved scores. It needs no torch."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmslr.decoding.fusion import FUSED, Fusion
from mmslr.evaluation.accuracy import IsolatedResults
from mmslr.evaluation.score_files import Scores, match_scores, read_scores
from mmslr.safety import InputError, atomic_path, check_outputs, replacing, write_json
from mmslr.structures import Vocabulary
from mmslr.structures.text import read_ids

_RESULTS = ('scores.npz', 'predictions.csv', 'accuracy.md', 'table.tex', 'metrics.json')


def fuse_score_files(
    files: Sequence[str | Path],
    *,
    weights: Sequence[float] | None = None,
    modality_weights: Mapping[str, float] | None = None,
    fit: Sequence[str | Path] | None = None,
    out: str | Path | None = None,
    answer: str | Path | None = None,
    order: str | Path | None = None,
    encoding: str | None = None,
) -> tuple[IsolatedResults, Fusion]:
    """What ``mmslr ensemble`` does with each member's ``scores.npz``.

    Args:
        weights: One for each file, within its modality. By default they are equal.
        modality_weights: By default the paper's for RGB with depth, and otherwise equal.
        fit: Instead of both, the members' dev scores to fit them on.
        out: A folder for the fused scores, predictions and metrics.
        answer, order, encoding: The challenge's submission, the list of its ids, and that list's
            encoding.
    """
    if bool(answer) != bool(order):
        raise InputError('--answer and --order go together: the list of ids gives the order.')
    if fit and (weights or modality_weights):
        raise InputError('--fit finds the weights. Leave out --weights and --modality-weights.')
    results_in_out = [Path(out, name) for name in _RESULTS] if out else []
    check_outputs([answer, *results_in_out], [*files, *(fit or ()), order])
    members = dict(zip(_member_names(files), map(read_scores, files), strict=True))
    fusion = (
        _fusion_from_dev_files(members, fit)
        if fit
        else _fusion_from_weights(members, weights, modality_weights or {})
    )
    results = fuse_scores(members, fusion)
    if answer and order:
        ids = read_ids(Path(order), set(results.scores.ids), 'a tested clip', encoding)
        _write_answer(answer, results.scores, ids)
    if out:
        results.write(Path(out), members=False)
        with replacing(Path(out, 'metrics.json')):
            write_json(Path(out, 'metrics.json'), results.metrics())
    return results, fusion


def _member_names(files: Sequence[str | Path]) -> list[str]:
    """What tells the files apart: their paths without the start and the end that all share."""
    paths = [Path(file).resolve().with_suffix('').parts for file in files]
    for file, path in zip(files, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(f'{file} is named twice. Name it once, and use --weights.')
    if len(paths) == 1:
        return [paths[0][-1]]
    start = len(os.path.commonprefix(paths))
    end = len(os.path.commonprefix([path[::-1] for path in paths]))
    names = ['/'.join(path[start : len(path) - end]) for path in paths]
    return names if all(names) else ['/'.join(path[start:]) or path[-1] for path in paths]


def _fusion_from_weights(
    members: Mapping[str, Scores], weights: Sequence[float] | None, across: Mapping[str, float]
) -> Fusion:
    weights = weights or [1.0] * len(members)
    if len(weights) != len(members):
        raise InputError(f'--weights has {len(weights)} for {len(members)} files. Give one each.')
    modalities = {name: scores.modality for name, scores in members.items()}
    if unknown := sorted(across.keys() - modalities.values()):
        found = ', '.join(dict.fromkeys(modalities.values()))
        raise InputError(f'No file has the modality "{unknown[0]}". They have: {found}.')
    return Fusion.of(modalities, dict(zip(members, weights, strict=True)), across)


def _fusion_from_dev_files(
    members: Mapping[str, Scores], dev_files: Sequence[str | Path]
) -> Fusion:
    if len(dev_files) != len(members):
        raise InputError(f'--fit has {len(dev_files)} files for {len(members)}. Give one each.')
    # Files that are named as their members are may come in any order.
    names = _member_names(dev_files)
    files = dict(zip(names if set(names) == set(members) else members, dev_files, strict=True))
    dev = {name: read_scores(files[name]) for name in members}
    for name, scores in dev.items():
        if scores.modality != members[name].modality:
            raise InputError(
                f'{files[name]} has {scores.modality} scores, but {name} has '
                f'{members[name].modality}. Give the dev files in the same order.'
            )
    return _fit_fusion(dev)


def fuse_scores(members: Mapping[str, Scores], fusion: Fusion) -> IsolatedResults:
    """Rows are matched by id and columns by gloss, in whatever order each file has them."""
    members = match_scores(members)
    by_modality, fused = fusion({name: scores.probabilities for name, scores in members.items()})
    first = members[min(members)]
    modalities = {
        name: replace(first, probabilities=table, modality=name)
        for name, table in by_modality.items()
    }
    return IsolatedResults(replace(first, probabilities=fused, modality=FUSED), members, modalities)


def _fit_fusion(dev: Mapping[str, Scores]) -> Fusion:
    """Fit the weights on the members' scores for the dev split, and on no other."""
    for name, scores in dev.items():
        if scores.split != 'dev':
            raise InputError(
                f'{name} is of the split "{scores.split}", and weights are fitted only on dev. '
                'Test each member with --split dev.'
            )
    dev = match_scores(dev)
    first = next(iter(dev.values()))
    vocabulary = Vocabulary(first.glosses, blank=False)
    rows = [row for row, gloss in enumerate(first.references) if gloss in vocabulary]
    if not rows:
        raise InputError(f'{next(iter(dev))} has no labelled clip to fit on. Label the dev split.')
    true = np.array(rows), np.array(vocabulary.encode(first.references[row] for row in rows))
    return Fusion.fit(
        {name: scores.modality for name, scores in dev.items()},
        {name: scores.probabilities[true] for name, scores in dev.items()},
    )


def _write_answer(path: str | Path, scores: Scores, order: Sequence[str]) -> None:
    """The challenge's submission: a zip with ``answer.txt``, one gloss for each id of ``order``."""
    predictions = dict(zip(scores.ids, scores.predictions, strict=True))
    with (
        replacing(path),
        atomic_path(path) as partial,
        zipfile.ZipFile(partial, 'w', zipfile.ZIP_DEFLATED) as file,
    ):
        file.writestr('answer.txt', ''.join(f'{predictions[name]}\n' for name in order))
