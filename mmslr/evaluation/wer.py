"""Word error rate: aligning sentences, the published protocols, and pooled counts.

What each protocol does to a hypothesis:

- ``plain``: nothing.
- ``phoenix2014``: deletes ``loc-``, ``cl-``, ``qu-``, ``poss-``, ``lh-``, ``-PLUSPLUS``, and
  ``RAUM`` after two capitals. It drops ``__EMOTION__``, ``__PU__``, ``__LEFTHAND__`` and
  ``__EPENTHESIS__``. ``S0NNE`` becomes ``SONNE``, ``HABEN2`` becomes ``HABEN``, and a gloss that
  ends in ``ZEIGEN`` gains ``-BILDSCHIRM``.
- ``phoenix2014t``: drops every ``__X__``, strips a leading ``loc-`` or ``cl-``, a trailing
  ``-PLUSPLUS`` and a trailing ``RAUM`` after a capital, and merges equal neighbours.
- ``vac``: as ``phoenix2014``, and then merges equal neighbours.

All but ``plain`` align as sclite does, and score an empty hypothesis as the one gloss ``[EMPTY]``.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Any, Literal, NamedTuple

import jiwer
import numpy as np

from mmslr.safety import InputError
from mmslr.safety.checksums import text_digest
from mmslr.safety.errors import MAX_SENTENCE_GLOSSES, check_limit
from mmslr.structures import FRONT
from mmslr.structures.clips import FRONTAL_VIEWS, POOLED

Kind = Literal['correct', 'substitution', 'deletion', 'insertion']

# sclite charges 4 for a substitution and 3 for a deletion or an insertion. So against deleting
# one gloss and inserting the other, pairing them saves 6 if they are equal and 2 if they are not.
_EQUAL_SAVING, _UNEQUAL_SAVING = np.uint16(6), np.uint16(2)

_JIWER_KINDS: dict[str, Kind] = {
    'equal': 'correct',
    'substitute': 'substitution',
    'delete': 'deletion',
    'insert': 'insertion',
}

# sclite needs a line for every utterance, so the official scripts write this for no gloss at all.
EMPTY = '[EMPTY]'
# The key of metrics.json that holds each signer's WER.
BY_SIGNER = 'wer_by_signer'

_PHOENIX2014_RULES = (
    ('loc-|cl-|qu-|poss-|lh-|-PLUSPLUS', ''),
    ('S0NNE', 'SONNE'),
    ('HABEN2', 'HABEN'),
    ('^__(EMOTION|PU|LEFTHAND|EPENTHESIS)__$', ''),
    ('ZEIGEN$', 'ZEIGEN-BILDSCHIRM'),
    ('(?<=[A-Z]{2})RAUM', ''),
)
_PHOENIX2014T_RULES = (
    ('^__.*__$', ''),
    ('^loc-', ''),
    ('-PLUSPLUS$', ''),
    ('^cl-', ''),
    ('(?<=[A-Z])RAUM$', ''),
)


@dataclass(frozen=True, slots=True)
class Transcript:
    """What was signed in a clip, and what was recognized.

    The glosses are raw: a protocol cleans them. ``source`` defaults to ``id``.
    """

    id: str
    reference: tuple[str, ...]
    hypothesis: tuple[str, ...]
    view: str = FRONT
    source: str = ''
    signer: str = ''
    extra: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.source:
            object.__setattr__(self, 'source', self.id)


class Edit(NamedTuple):
    """One column of an alignment. The side that has no gloss is empty."""

    kind: Kind
    reference: str
    hypothesis: str


def align_levenshtein(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Edit]:
    """The fewest edits, with ties broken as jiwer does."""
    [chunks] = jiwer.process_words(' '.join(reference), ' '.join(hypothesis)).alignments
    return [
        Edit(_JIWER_KINDS[chunk.type], *pair)
        for chunk in chunks
        for pair in zip_longest(
            reference[chunk.ref_start_idx : chunk.ref_end_idx],
            hypothesis[chunk.hyp_start_idx : chunk.hyp_end_idx],
            fillvalue='',
        )
    ]


def align_sclite(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Edit]:
    """The alignment of NIST's sclite, which can have more errors than Levenshtein's."""
    equal = _equal_but_for_case(reference, hypothesis)
    saving = np.where(equal, _EQUAL_SAVING, _UNEQUAL_SAVING)
    best = np.zeros((len(reference) + 1, len(hypothesis) + 1), np.uint16)
    for i, row in enumerate(saving):
        np.maximum.accumulate(np.maximum(best[i, :-1] + row, best[i, 1:]), out=best[i + 1, 1:])

    # The order of these three cases is sclite's choice among paths of equal cost.
    edits = []
    i, j = len(reference), len(hypothesis)
    while i or j:
        if i and j and best[i, j] == best[i - 1, j - 1] + saving[i - 1, j - 1]:
            i, j = i - 1, j - 1
            kind: Kind = 'correct' if equal[i, j] else 'substitution'
            edits.append(Edit(kind, reference[i], hypothesis[j]))
        elif j and best[i, j] == best[i, j - 1]:
            j -= 1
            edits.append(Edit('insertion', '', hypothesis[j]))
        else:
            i -= 1
            edits.append(Edit('deletion', reference[i], ''))
    return edits[::-1]


def _equal_but_for_case(reference: Sequence[str], hypothesis: Sequence[str]) -> np.ndarray:
    # Like sclite, bytes.lower() folds ASCII letters only.
    codes: dict[bytes, int] = {}
    rows, columns = (
        [codes.setdefault(gloss.encode().lower(), len(codes)) for gloss in sentence]
        for sentence in (reference, hypothesis)
    )
    return np.equal.outer(rows, columns)


@dataclass(frozen=True)
class Protocol:
    """The rules behind a published WER: how to clean a hypothesis, and how to align it.

    ``rules`` rewrite each gloss of a hypothesis in turn. A reference is never changed.
    """

    name: str
    aligner: Callable[[Sequence[str], Sequence[str]], list[Edit]]
    rules: tuple[tuple[str, str], ...] = ()
    merges_repeats: bool = False

    def clean(self, hypothesis: Iterable[str]) -> list[str]:
        glosses = list(hypothesis)
        for pattern, replacement in self.rules:
            rule = re.compile(pattern)
            glosses = [rule.sub(replacement, gloss) for gloss in glosses]
        glosses = [gloss for gloss in glosses if gloss]
        return [gloss for gloss, _ in groupby(glosses)] if self.merges_repeats else glosses

    def align(self, transcript: Transcript) -> list[Edit]:
        longest = max(len(transcript.reference), len(transcript.hypothesis))
        check_limit(longest, MAX_SENTENCE_GLOSSES, 'glosses', f'sentence "{transcript.id}"')
        hypothesis = self.clean(transcript.hypothesis)
        if not hypothesis and self.aligner is align_sclite:
            hypothesis = [EMPTY]
        return self.aligner(transcript.reference, hypothesis)


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol('plain', align_levenshtein),
        Protocol('phoenix2014', align_sclite, _PHOENIX2014_RULES),
        Protocol('phoenix2014t', align_sclite, _PHOENIX2014T_RULES, merges_repeats=True),
        Protocol('vac', align_sclite, _PHOENIX2014_RULES, merges_repeats=True),
    )
}


def get_protocol(name: str | Protocol) -> Protocol:
    if isinstance(name, Protocol):
        return name
    if name not in PROTOCOLS:
        raise InputError(f'"{name}" is not a scoring protocol. Choose {", ".join(PROTOCOLS)}.')
    return PROTOCOLS[name]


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
    signers = pool_by((transcript.signer for transcript in transcripts), counts)
    # Under one key, since a signer's name can be any text, such as that of a view.
    by_signer = {name: c.wer for name, c in signers.items() if name and c.reference_glosses}
    return {
        'wer': total.wer,
        'del': total.percent(total.deletions),
        'ins': total.percent(total.insertions),
        'sub': total.percent(total.substitutions),
        **{f'wer/{view}': count.wer for view, count in views.items() if count.reference_glosses},
        **({BY_SIGNER: by_signer} if by_signer else {}),
        **total._asdict(),
        **identity,
    }


def _split_hash(transcripts: Iterable[Transcript]) -> str:
    """Equal for two runs just when they scored the same ids against the same references."""
    rows = sorted((transcript.id, transcript.reference) for transcript in transcripts)
    return text_digest(json.dumps(rows))[:16]
