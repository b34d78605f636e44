"""Error counts, pooled over sentences."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from mmslr.scoring.alignment import Edit
from mmslr.scoring.protocols import Protocol, get_protocol
from mmslr.scoring.transcript import Transcript
from mmslr.structures.views import FRONTAL_VIEWS, POOLED


class Counts(NamedTuple):
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    reference_glosses: int = 0

    @classmethod
    def of(cls, alignment: Iterable[Edit]) -> 'Counts':
        kinds = [edit.kind for edit in alignment]
        insertions = kinds.count('insertion')
        return cls(
            kinds.count('substitution'),
            kinds.count('deletion'),
            insertions,
            len(kinds) - insertions,
        )

    @classmethod
    def pool(cls, counts: Iterable['Counts']) -> 'Counts':
        return cls(*map(sum, zip(*counts, strict=True)))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        return self.percent(self.errors)

    def percent(self, errors: int) -> float:
        return 100 * errors / self.reference_glosses


def count_errors(transcripts: Iterable[Transcript], protocol: str | Protocol) -> list[Counts]:
    align = get_protocol(protocol).align
    return [Counts.of(align(transcript)) for transcript in transcripts]


def pool_by(groups: Iterable[str], counts: Iterable[Counts]) -> dict[str, Counts]:
    """Pool the counts of each group, in the order of the groups' names."""
    members: dict[str, list[Counts]] = {}
    for group, count in zip(groups, counts, strict=True):
        members.setdefault(group, []).append(count)
    return {group: Counts.pool(members[group]) for group in sorted(members)}


def summarize(transcripts: Sequence[Transcript], protocol: str | Protocol) -> dict[str, Any]:
    """The content of ``metrics.json``. Rates are in percent; an unlabelled split has none."""
    return summarize_counts(transcripts, count_errors(transcripts, protocol), protocol)


def summarize_counts(
    transcripts: Sequence[Transcript], counts: Sequence[Counts], protocol: str | Protocol
) -> dict[str, Any]:
    identity = {'protocol': get_protocol(protocol).name, 'split_hash': _split_hash(transcripts)}
    total = Counts.pool(counts)
    if not total.reference_glosses:
        return identity
    views = pool_by((transcript.view for transcript in transcripts), counts)
    sides = (view for view in views if view not in (*FRONTAL_VIEWS, POOLED))
    views['side'] = Counts.pool(views[view] for view in sides)
    return {
        'wer': total.wer,
        'del': total.percent(total.deletions),
        'ins': total.percent(total.insertions),
        'sub': total.percent(total.substitutions),
        **{f'wer/{view}': count.wer for view, count in views.items() if count.reference_glosses},
        **total._asdict(),
        **identity,
    }


def _split_hash(transcripts: Iterable[Transcript]) -> str:
    """Equal for two runs just when they scored the same ids against the same references."""
    rows = sorted((transcript.id, transcript.reference) for transcript in transcripts)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]
