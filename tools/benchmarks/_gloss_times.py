"""How well timed glosses match the true spans of their signs."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from mmslr.evaluation.wer import align_levenshtein
from mmslr.structures.glosses import TimedGloss

Sentence = Sequence[TimedGloss]


def score_timing(
    references: Sequence[Sentence], hypotheses: Sequence[Sentence]
) -> dict[str, float]:
    """Scores over all sentences, pooled.

    Returns:
        midpoints_inside: The percentage of correct glosses whose middle is in the true span.
        boundary_error: The mean distance of their starts and ends from the true ones, in seconds.
        segment_f1: In percent. A hit has the right gloss and an overlap (IoU) of 0.5 or more.
    """
    sentences = list(zip(references, hypotheses, strict=True))
    correct = [pair for sentence in sentences for pair in _correct_pairs(*sentence)]
    inside = [true.start <= (found.start + found.end) / 2 < true.end for true, found in correct]
    errors = [(abs(t.start - found.start) + abs(t.end - found.end)) / 2 for t, found in correct]
    hits = sum(_count_hits(*sentence) for sentence in sentences)
    segments = sum(len(reference) + len(hypothesis) for reference, hypothesis in sentences)
    return {
        'midpoints_inside': 100 * fmean(inside or [math.nan]),
        'boundary_error': fmean(errors or [math.nan]),
        'segment_f1': 200 * hits / max(segments, 1),
    }


def _correct_pairs(
    reference: Sentence, hypothesis: Sentence
) -> Iterator[tuple[TimedGloss, TimedGloss]]:
    """Correct as WER counts it: by order alone, with no look at the times."""
    true, found = iter(reference), iter(hypothesis)
    for edit in align_levenshtein([g.gloss for g in reference], [g.gloss for g in hypothesis]):
        if edit.kind == 'correct':
            yield next(true), next(found)
            continue
        if edit.reference:
            next(true)
        if edit.hypothesis:
            next(found)


def _count_hits(reference: Sentence, hypothesis: Sentence) -> int:
    unmatched = list(reference)
    for found in hypothesis:
        for true in unmatched:
            shared = min(true.end, found.end) - max(true.start, found.start)
            covered = max(true.end, found.end) - min(true.start, found.start)
            if true.gloss == found.gloss and 2 * shared >= covered:
                unmatched.remove(true)
                break
    return len(reference) - len(unmatched)
