"""Top-1, top-5 and mean class accuracy."""

from collections.abc import Mapping, Sequence

import numpy as np

from mmslr.structures.views import FRONTAL_VIEWS

_NEVER = np.iinfo(np.int32).max


def true_ranks(scores: np.ndarray, glosses: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """For each row of N×C ``scores``, how many glosses come before its reference.

    A tie goes to the earlier gloss, as it does in a prediction. An unknown gloss is never reached.
    """
    classes = {gloss: index for index, gloss in enumerate(glosses)}
    ranks = np.full(len(references), _NEVER)
    for index, (row, reference) in enumerate(zip(scores, references, strict=True)):
        if (true := classes.get(reference)) is not None:
            ranks[index] = (row[:true] >= row[true]).sum() + (row[true:] > row[true]).sum()
    return ranks


def accuracy(
    ranks: np.ndarray, references: Sequence[str], groups: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """Fractions over the labelled clips, and over those with each value of each of ``groups``.

    ``groups`` holds columns of the manifest. ``side`` pools every ``view`` that is not frontal.
    """
    labels = np.asarray(references)
    chosen = {'': labels != ''}
    for column, cells in groups.items():
        values = np.asarray(cells)
        for value in sorted(set(cells) - {''}):
            name = f'/{column}={value}' if f'/{value}' in chosen else f'/{value}'
            chosen[name] = chosen[''] & (values == value)
        if column == 'view':
            chosen.setdefault('/side', chosen[''] & ~np.isin(values, FRONTAL_VIEWS))
    metrics = {}
    for name, rows in chosen.items():
        if rows.any():
            right = ranks[rows] == 0
            classes = np.unique(labels[rows], return_inverse=True)[1]
            by_class = np.bincount(classes, right) / np.bincount(classes)
            metrics[f'acc/top1{name}'] = float(right.mean())
            metrics[f'acc/top5{name}'] = float((ranks[rows] < 5).mean())
            metrics[f'acc/mean1{name}'] = float(by_class.mean())
    return metrics
