"""Top-1, top-5 and mean class accuracy on isolated signs, and the files that their test writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.evaluation.latex import write_latex_table
from mmslr.evaluation.score_files import Scores, write_scores
from mmslr.safety import replacing, write_text
from mmslr.safety.outputs import file_name
from mmslr.structures.clips import FRONTAL_VIEWS
from mmslr.structures.tables import write_table

_UNKNOWN_RANK = np.iinfo(np.int32).max


def true_ranks(scores: np.ndarray, glosses: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """For each row of N×C ``scores``, how many glosses come before its reference.

    A tie goes to the earlier gloss, as it does in a prediction. An unknown gloss is always wrong.
    """
    classes = {gloss: index for index, gloss in enumerate(glosses)}
    ranks = np.full(len(references), _UNKNOWN_RANK)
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


@dataclass(frozen=True)
class IsolatedResults:
    """The final ``scores`` and, for an ensemble, those of its members and modalities by name."""

    scores: Scores
    members: Mapping[str, Scores] = field(default_factory=dict)
    modalities: Mapping[str, Scores] = field(default_factory=dict)

    def metrics(self) -> dict[str, Any]:
        """The contents of ``metrics.json``. An unlabelled split has only its number of clips."""
        metrics = {**_accuracy(self.scores), 'clips': len(self.scores.ids)}
        for kind, parts in (('member', self.members), ('modality', self.modalities)):
            for name, scores in parts.items():
                for key, value in _accuracy(scores).items():
                    if key.startswith('acc/top1') or key.count('/') == 1:
                        metrics[f'{kind}/{name}/{key}'] = value
        return metrics

    def table(self) -> str:
        """The paper's Table 2, in percent, as Markdown."""
        lines = self._lines()
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ['-' * width for width in widths])
        padded = (map(str.ljust, line, widths) for line in lines)
        return ''.join(f'| {" | ".join(cells)} |\n' for cells in padded)

    def _lines(self) -> list[list[str]]:
        rows = []
        for modality, fused in self.modalities.items():
            members = self.members.items()
            rows += [(name, scores) for name, scores in members if scores.modality == modality]
            rows.append((f'all {modality}', fused))
        rows.append(('ensemble' if rows else 'model', self.scores))
        figures = [_accuracy(scores) for _, scores in rows]
        keys = [key for key in figures[0] if key.count('/') == 1 or key.startswith('acc/top1/')]
        lines = [['', *(key.removeprefix('acc/') for key in keys)]]
        for (name, _), values in zip(rows, figures, strict=True):
            lines.append([name, *(f'{100 * values[key]:.2f}' for key in keys)])
        return lines

    def write(self, folder: Path, members: bool = True) -> None:
        scores = self.scores
        write_scores(folder / 'scores.npz', scores)
        for name, member in self.members.items() if members else ():
            write_scores(folder / 'members' / f'{file_name(name)}.npz', member)
        rows = []
        for index, row in enumerate(scores.probabilities):
            best = np.argsort(-row, kind='stable')[:5]
            rows.append(
                [scores.ids[index], *(cells[index] for cells in scores.groups.values())]
                + [scores.references[index], scores.glosses[best[0]], f'{row[best[0]]:.4f}']
                + [' | '.join(scores.glosses[gloss] for gloss in best)]
            )
        header = ['id', *scores.groups, 'reference', 'hypothesis', 'confidence', 'top5']
        predictions, summary = folder / 'predictions.csv', folder / 'accuracy.md'
        with replacing(predictions, summary):
            write_table(predictions, header, rows)
            if any(scores.references):
                write_text(summary, self.table())
                caption = f'Accuracy in percent on the {scores.split} split.'
                write_latex_table(folder, list(zip(*self._lines(), strict=True)), caption)


def _accuracy(scores: Scores) -> dict[str, float]:
    ranks = true_ranks(scores.probabilities, scores.glosses, scores.references)
    return accuracy(ranks, scores.references, scores.groups)
