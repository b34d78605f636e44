"""The errors of a test run, as a web page and as a table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mmslr.safety import replacing
from mmslr.scoring import Counts, Edit, Protocol, Transcript, pool_by, wer_interval
from mmslr.structures.tables import write_table
from mmslr.visualization.curves import Training
from mmslr.visualization.page import write_page

# A column with more values than this, such as a translation, is no way to group.
_MAX_GROUPS = 40
CONFUSIONS_SHOWN = 25


class _Sentence(NamedTuple):
    transcript: Transcript
    edits: list[Edit]
    counts: Counts


class Report:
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
        return {
            kind: [(e, edits[e], signed[e.reference]) for e in ranked if e.kind == kind][
                :CONFUSIONS_SHOWN
            ]
            for kind in ('substitution', 'deletion', 'insertion')
        }
