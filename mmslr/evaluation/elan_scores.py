"""Scoring one ELAN file against another: the WER of the glosses, and the boundaries' agreement."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmslr.corpora.elan_files import find_eaf_files
from mmslr.corpora.elan_signers import Signer, signers_of
from mmslr.evaluation.boundaries import TOLERANCE, matched_boundaries
from mmslr.evaluation.pairing import describe_result
from mmslr.evaluation.significance import wer_interval
from mmslr.evaluation.wer import Counts, Transcript, align_levenshtein, summarize_counts
from mmslr.media.elan.documents import (
    Link,
    closest_links,
    read_document,
    video_path,
)
from mmslr.media.elan.tiers import check_patterns
from mmslr.safety import InputError
from mmslr.safety.notices import some, tell
from mmslr.structures.framing import Box

# A tier is one long sentence, so the interval resamples this many stretches of its alignment.
_STRETCHES = 50


class _Pair(NamedTuple):
    """One signer in both files. The boundaries are seconds in the video."""

    transcript: Transcript
    reference_boundaries: list[float]
    hypothesis_boundaries: list[float]
    is_missing: bool


def score_elan(reference: Path, hypothesis: Path, tiers: Sequence[str]) -> dict[str, Any]:
    """What ``mmslr score`` gives for sentences, and ``boundaries``. Rates are in percent.

    Args:
        reference, hypothesis: Two ELAN files, or two folders whose files have the same names.
        tiers: A pattern for the gloss tiers, and a second one if the hypothesis has other names.
    """
    files = _pair_files(reference, hypothesis)
    paths = dict.fromkeys(path for pair in files.values() for path in pair if path)
    documents = {path: read_document(path) for path in paths}
    patterns = tiers[:1], tiers[-1:]
    for side, root in enumerate((reference, hypothesis)):
        own = [documents[path] for pair in files.values() if (path := pair[side])]
        check_patterns(root, own, patterns[side])

    pairs = []
    for name, (first, second) in files.items():
        references = signers_of(documents[first], patterns[0])
        hypotheses = signers_of(documents[second], patterns[1]) if second else []
        pairs += [_compare(name, *pair) for pair in _pair_signers(references, hypotheses)]
    if not pairs:
        raise InputError(f'{reference}: {tiers[0]} has no annotations. Name another --tier.')
    if missing := [pair.transcript.id for pair in pairs if pair.is_missing]:
        tell(f'{hypothesis}: it has no annotations of {some(missing)}, which count as empty.')
    return _word_errors([pair.transcript for pair in pairs]) | {
        'sentences': len(pairs),
        'missing_hypotheses': len(missing),
        'boundaries': _agreement(pairs),
    }


def describe_elan_result(result: dict[str, Any]) -> str:
    errors = describe_result(result) if 'wer' in result else 'No WER: the reference has no glosses'
    boundaries = (
        'Boundaries within {tolerance:g} s: F1 {f1:.2f}%, precision {precision:.2f}%, recall '
        "{recall:.2f}% ({matched} of the reference's {reference} and the hypothesis's {hypothesis})"
    )
    return f'{errors}\n{boundaries.format_map(result["boundaries"])}'


def _pair_files(reference: Path, hypothesis: Path) -> dict[str, tuple[Path, Path | None]]:
    references, hypotheses = find_eaf_files(reference), find_eaf_files(hypothesis)
    if reference.is_dir() != hypothesis.is_dir():
        raise InputError(f'{reference} and {hypothesis}: name two ELAN files, or two folders.')
    if not reference.is_dir():
        return {references[reference]: (reference, hypothesis)}
    by_name = {path.relative_to(hypothesis): path for path in hypotheses}
    names = {path.relative_to(reference): path for path in references}
    if by_name.keys().isdisjoint(names):
        raise InputError(
            f'{hypothesis}: none of its ELAN files has the name of one in {reference}. Give the '
            'files of one recording the same name.'
        )
    if extra := [str(name) for name in by_name if name not in names]:
        tell(f'{hypothesis}: {some(extra)} not scored, with no namesake in {reference}.')
    return {str(name.with_suffix('')): (path, by_name.get(name)) for name, path in names.items()}


def _pair_signers(
    references: Sequence[Signer], hypotheses: Sequence[Signer]
) -> Iterator[tuple[Signer, Signer | None]]:
    """Each reference, with the hypothesis of the same signer if there is one."""
    if len(references) == len(hypotheses) == 1:
        yield references[0], hypotheses[0]
        return
    unpaired, free = list(references), list(hypotheses)
    rules: list[Callable[[Signer, Signer], bool]] = [_same_person, _same_box, _same_seat]
    for rule in rules:
        for signer in list(unpaired):
            found = [other for other in free if rule(signer, other)]
            if len(found) == 1 and sum(rule(rival, found[0]) for rival in unpaired) == 1:
                unpaired.remove(signer)
                free.remove(found[0])
                yield signer, found[0]
    if unpaired and free:
        raise InputError(
            f'{free[0].document.path}: it is not clear which of its signers ({_names(free)}) is '
            f'which of {unpaired[0].document.path} ({_names(unpaired)}). Give their tiers the same '
            'participants in ELAN, or name one tier of each file with --tier.'
        )
    if free:
        tell(f'{free[0].document.path}: {_names(free)} not scored, as the reference lacks them.')
    yield from ((signer, None) for signer in unpaired)


def _names(signers: Sequence[Signer]) -> str:
    return some(signer.name or signer.hands[0].name for signer in signers)


def _same_person(first: Signer, second: Signer) -> bool:
    return first.name == second.name != '' and not (first.is_seat or second.is_seat)


def _same_box(first: Signer, second: Signer) -> bool:
    return any(
        a.box and b.box and a.video == b.video and _are_alike(a.box, b.box)
        for a in first.places
        for b in second.places
    )


def _same_seat(first: Signer, second: Signer) -> bool:
    """Seats are numbered in the order of the runs, so where both have boxes, those decide."""
    videos = [{place.video for place in signer.places if place.box} for signer in (first, second)]
    return first.name == second.name != '' and videos[0].isdisjoint(videos[1])


def _are_alike(first: Box, second: Box) -> bool:
    """Whether they share most of the smaller, as two boxes drawn round one signer do."""
    shared = 1
    for axis in (0, 1):
        end = min(box[axis] + box[axis + 2] for box in (first, second))
        shared *= max(end - max(first[axis], second[axis]), 0)
    return 2 * shared > min(width * height for _, _, width, height in (first, second))


def _compare(recording: str, reference: Signer, hypothesis: Signer | None) -> _Pair:
    glosses, boundaries = _read(reference, reference.link)
    found, cuts = _read(hypothesis, _same_camera(reference, hypothesis)) if hypothesis else ((), [])
    name = '@'.join(filter(None, (recording, reference.name)))
    # A seat is another person in each recording.
    signer = name if reference.is_seat else reference.name
    transcript = Transcript(name, glosses, found, signer=signer)
    return _Pair(transcript, boundaries, cuts, hypothesis is None)


def _same_camera(reference: Signer, hypothesis: Signer) -> Link | None:
    """Cameras start at different times, so both files are read on the clock of one."""
    path = video_path(reference.link) if reference.link else ''
    return next(iter(closest_links(hypothesis.document.videos, path)), hypothesis.link)


def _read(signer: Signer, link: Link | None) -> tuple[tuple[str, ...], list[float]]:
    """A signer's glosses, spelt as in a manifest, and their boundaries."""
    document = signer.document
    for tier in signer.hands:
        if tier.untimed:
            tell(f'{document.path}: left out of {tier.name}, with no time: {some(tier.untimed)}.')
    signs, origin = signer.signs(), document.origin_of(link) if link else 0
    glosses = tuple(sign.text.replace(' ', '_') for sign in signs if sign.text)
    times = {time for sign in signs for time in (sign.start, sign.end)}
    return glosses, [(time + origin) / 1000 for time in times]


def _word_errors(transcripts: Sequence[Transcript]) -> dict[str, Any]:
    alignments = [align_levenshtein(t.reference, t.hypothesis) for t in transcripts]
    result = summarize_counts(transcripts, list(map(Counts.of, alignments)), 'plain')
    if 'wer' in result:
        edits = [edit for alignment in alignments for edit in alignment]
        length = max(len(edits) // _STRETCHES, 1)
        counts = [Counts.of(edits[at : at + length]) for at in range(0, len(edits), length)]
        result['interval'] = wer_interval(list(map(str, range(len(counts)))), counts)
    return result


def _agreement(pairs: Sequence[_Pair]) -> dict[str, float]:
    matched = sum(
        matched_boundaries(p.reference_boundaries, p.hypothesis_boundaries) for p in pairs
    )
    reference = sum(len(pair.reference_boundaries) for pair in pairs)
    hypothesis = sum(len(pair.hypothesis_boundaries) for pair in pairs)
    return {
        'f1': 200 * matched / max(reference + hypothesis, 1),
        'precision': 100 * matched / max(hypothesis, 1),
        'recall': 100 * matched / max(reference, 1),
        'matched': matched,
        'reference': reference,
        'hypothesis': hypothesis,
        'tolerance': TOLERANCE,
    }
