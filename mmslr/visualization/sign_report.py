"""The errors of a test on isolated signs, as a web page."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmslr.scoring import Edit
from mmslr.scoring.accuracy import accuracy, true_ranks
from mmslr.scoring.score_files import Scores
from mmslr.visualization.curves import Training
from mmslr.visualization.page import write_page
from mmslr.visualization.report import CONFUSIONS_SHOWN


class _Figures(NamedTuple):
    """Accuracies in percent."""

    top1: float
    top5: float
    mean1: float
    clips: int


class _Clip(NamedTuple):
    id: str
    cells: list[str]
    reference: str
    best_five: list[str]
    confidence: float


def write_sign_report(
    path: Path, title: str, scores: Scores, trainings: Sequence[Training] = ()
) -> None:
    """Clips with no label are left out."""
    ranks = true_ranks(scores.probabilities, scores.glosses, scores.references)
    references = np.asarray(scores.references)
    labelled = np.flatnonzero(references != '').tolist()

    def figures(rows: list[int]) -> _Figures:
        found = accuracy(ranks[rows], references[rows].tolist(), {})
        top1, top5, mean1 = (100 * found[f'acc/{key}'] for key in ('top1', 'top5', 'mean1'))
        return _Figures(top1, top5, mean1, len(rows))

    def grouped(cells: Sequence[str]) -> dict[str, _Figures]:
        members: dict[str, list[int]] = {}
        for row in labelled:
            members.setdefault(cells[row], []).append(row)
        return {group: figures(members[group]) for group in sorted(members)}

    columns = {name: cells for name, cells in scores.groups.items() if any(cells)}
    clips = [_clip(scores, row, [cells[row] for cells in columns.values()]) for row in labelled]
    by_gloss = grouped(scores.references)
    errors = Counter((c.reference, c.best_five[0]) for c in clips if c.reference != c.best_five[0])
    confusions = [
        (Edit('substitution', signed, found), count, by_gloss[signed].clips)
        for (signed, found), count in errors.most_common(CONFUSIONS_SHOWN)
    ]
    write_page(
        path,
        'signs.html',
        trainings,
        title=title,
        split=scores.split,
        total=figures(labelled),
        groups={name: grouped(cells) for name, cells in columns.items()},
        by_gloss=sorted(by_gloss.items(), key=lambda entry: entry[1].top1),
        confusions={'substitution': confusions},
        clips=clips,
    )


def _clip(scores: Scores, row: int, cells: list[str]) -> _Clip:
    probabilities = scores.probabilities[row]
    best = np.argsort(-probabilities, kind='stable')[:5]
    glosses = [scores.glosses[index] for index in best]
    return _Clip(scores.ids[row], cells, scores.references[row], glosses, probabilities[best[0]])
