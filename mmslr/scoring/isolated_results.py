"""What a test of an isolated model or an ensemble reports and writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.safety import replacing, write_text
from mmslr.safety.names import file_name
from mmslr.scoring.accuracy import accuracy, true_ranks
from mmslr.scoring.latex import write_latex_table
from mmslr.scoring.score_files import Scores, write_scores
from mmslr.structures.tables import write_table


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
