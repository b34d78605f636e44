"""The errors of a test as one web page that loads nothing, for sentences and for isolated signs."""

import base64
import hashlib
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib import rc_context

from mmslr.evaluation.accuracy import accuracy, true_ranks
from mmslr.evaluation.plots import Training, plot_curves
from mmslr.evaluation.score_files import Scores
from mmslr.evaluation.significance import wer_interval
from mmslr.evaluation.wer import Counts, Edit, Protocol, Transcript, pool_by
from mmslr.safety import replacing, write_text
from mmslr.structures.tables import write_table

# A column with more values than this, such as a translation, is not used for grouping.
_MAX_GROUPS = 40
_CONFUSIONS_SHOWN = 25


def write_page(path: Path, template: str, trainings: Sequence[Training], **content: Any) -> None:
    """``template`` is ``page.html`` for the curves alone, or one that extends it with a test."""
    loader = jinja2.PackageLoader('mmslr.evaluation')
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = (loader.get_source(environment, f'report.{end}')[0] for end in ('css', 'js'))
    page = environment.get_template(template).render(
        trainings=trainings,
        curves=_curves_data_url(trainings) if trainings else None,
        style=style,
        script=script,
        # The page's policy lets only this script run, whatever a gloss may hold.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **content,
    )
    with replacing(path):
        write_text(path, page)


def _curves_data_url(trainings: Sequence[Training]) -> str:
    drawing = io.BytesIO()
    # With no date and no random ids, the same run gives the same page.
    with rc_context({'svg.hashsalt': 'mmslr'}):
        plot_curves(trainings).savefig(drawing, format='svg', metadata={'Date': None})
    return f'data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}'


class _Sentence(NamedTuple):
    transcript: Transcript
    edits: list[Edit]
    counts: Counts


class Report:
    """The errors of a test on sentences, as a web page and as a table."""

    def __init__(self, title: str, transcripts: Sequence[Transcript], protocol: Protocol) -> None:
        self._title, self._transcripts, self._protocol = title, transcripts, protocol
        alignments = list(map(protocol.align, transcripts))
        self._counts = list(map(Counts.of, alignments))
        self._sentences = list(map(_Sentence, transcripts, alignments, self._counts))

    def write_page(self, path: Path, trainings: Sequence[Training] = ()) -> None:
        columns = self._grouping_columns()
        write_page(
            path,
            'report.html',
            trainings,
            title=self._title,
            protocol=self._protocol.name,
            total=Counts.pool(self._counts),
            interval=wer_interval([t.source for t in self._transcripts], self._counts),
            columns=columns,
            groups={name: pool_by(cells, self._counts) for name, cells in columns.items()},
            confusions=self._confusions(),
            sentences=self._sentences,
        )

    def write_table(self, path: Path) -> None:
        header = ['id', 'view', 'source', 'signer', 'reference', 'hypothesis', *Counts._fields]
        rows = (
            [
                *(t.id, t.view, t.source, t.signer),
                *map(' '.join, (t.reference, self._protocol.clean(t.hypothesis))),
                *map(str, counts),
                self._protocol.name,
            ]
            for t, _, counts in self._sentences
        )
        # Without a byte-order mark, Excel garbles every gloss that is not ASCII.
        with replacing(path):
            write_table(path, [*header, 'protocol'], rows, 'utf-8-sig')

    def _grouping_columns(self) -> dict[str, list[str]]:
        """Each sentence's view and signer, and its cell in any other column that makes groups."""
        transcripts = self._transcripts
        columns = {'view': [t.view for t in transcripts]}
        if any(t.signer for t in transcripts):
            columns['signer'] = [t.signer for t in transcripts]
        for name in dict.fromkeys(name for t in transcripts for name in t.extra):
            cells = [t.extra.get(name, '') for t in transcripts]
            if 1 < len(set(cells)) <= min(_MAX_GROUPS, len(cells) - 1):
                columns.setdefault(name, cells)
        return columns

    def _confusions(self) -> dict[str, list[tuple[Edit, int, int]]]:
        """By kind: the commonest errors, each with its count and that of its reference gloss."""
        edits = Counter(edit for sentence in self._sentences for edit in sentence.edits)
        signed = Counter(gloss for t in self._transcripts for gloss in t.reference)
        ranked = sorted(edits, key=lambda edit: (-edits[edit], edit))
        confusions = {}
        for kind in ('substitution', 'deletion', 'insertion'):
            shown = [edit for edit in ranked if edit.kind == kind][:_CONFUSIONS_SHOWN]
            confusions[kind] = [(edit, edits[edit], signed[edit.reference]) for edit in shown]
        return confusions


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
    """The errors of a test on isolated signs, as a web page. Clips with no label are left out."""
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
        for (signed, found), count in errors.most_common(_CONFUSIONS_SHOWN)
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
