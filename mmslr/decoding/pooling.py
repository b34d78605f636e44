"""One sentence from several models, or from several cameras.

Their spikes need not fall on the same steps, so a mean of their posteriors would blur or lose
glosses. Each proposes its n-best list instead, and each scores all that was proposed.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmslr.decoding.alignment import Spike, find_passages, force_align, join_lists, without_repeats
from mmslr.decoding.probabilities import ctc_log_probabilities
from mmslr.decoding.search import Decoder, Hypothesis, language_model_of, rank
from mmslr.structures import BLANK, Vocabulary
from mmslr.structures.clips import angles_of

# In steps: enough for a sentence. In a much longer passage, n-best lists would miss the right one.
_LONGEST_PASSAGE = 128
# Where opinions disagree, each gives the other's gloss a low score, so pooling tends to delete
# glosses. A bonus for each gloss offsets that. It was tuned on the long-tailed benchmark's dev set.
_GLOSS_BONUS = 1.5
# A camera's weight is its WER to the power of minus this, which was tuned on the same dev set. The
# points that are added first keep two WERs near zero from seeming far apart.
_STEEPNESS, _ADDED_WER = 10, 2.0
# An angle that dev lacks costs a point of WER for each degree, beyond those that a fit may be off.
_SPARE_DEGREES = 15


class Opinion(NamedTuple):
    """One model's S×C log-probabilities of one camera's recording. Only ratios of weights count."""

    log_probs: np.ndarray
    decoder: Decoder
    vocabulary: Vocabulary
    weight: float = 1.0


def pool(
    opinions: Sequence[Opinion], before: Sequence[int] = (), finished: bool = True
) -> list[Hypothesis]:
    """The labellings of all the n-best lists, best first, in the first opinion's classes.

    A score is the weighted mean of each opinion's exact CTC log-probability, with whatever its
    language model adds, and a bonus for each gloss. The bonus is 0 for one opinion, and grows as
    the weight is spread. ``before`` and ``finished`` are as in ``BeamSearchDecoder``.
    """
    common = opinions[0].vocabulary
    active = [opinion for opinion in opinions if opinion.weight]
    contexts = [_translate(before, common, opinion.vocabulary) for opinion in active]
    proposed = {
        tuple(_translate(hypothesis.classes, opinion.vocabulary, common))
        for opinion, context in zip(active, contexts, strict=True)
        for hypothesis in rank(opinion.decoder, opinion.log_probs, None, context, finished)
    }
    candidates, scores = sorted(proposed), []
    for opinion, context in zip(active, contexts, strict=True):
        labellings = [_translate(labels, common, opinion.vocabulary) for labels in candidates]
        scores.append(ctc_log_probabilities(opinion.log_probs, labellings))
        if model := language_model_of(opinion.decoder):
            scores[-1] += [model.score(labels, context, finished) for labels in labellings]
    weights = np.array([opinion.weight for opinion in active])
    shares = weights / weights.sum()
    bonus = _GLOSS_BONUS * (1 - np.square(shares).sum())
    totals = shares @ np.array(scores) + [bonus * len(labels) for labels in candidates]
    # What the opinion with the fewest steps proposes is possible in all, so some are finite.
    order = [index for index in np.argsort(-totals, kind='stable') if np.isfinite(totals[index])]
    return [Hypothesis(list(candidates[index]), float(totals[index])) for index in order]


def pool_recordings(
    opinions: Sequence[Opinion], step_times: Sequence[np.ndarray], n_best: int = 1
) -> tuple[list[Hypothesis], list[list[Spike]]]:
    """``pool`` for recordings of any length, cut where no opinion has a gloss.

    ``step_times`` says when each opinion's steps start, on one clock. No weight may be 0.

    Returns:
        The best hypotheses, and the spikes that the very best has in each opinion.
    """
    # Each step as one of the first opinion's.
    places = [np.searchsorted(step_times[0][1:], times, side='right') for times in step_times]
    is_blank = np.ones(len(step_times[0]), bool)
    for opinion, place in zip(opinions, places, strict=True):
        is_blank[place[opinion.log_probs.argmax(axis=1) != BLANK]] = False

    hypotheses, before = [Hypothesis([], 0.0)], list[int]()
    spikes: list[list[Spike]] = [[] for _ in opinions]
    for passage in find_passages(is_blank, _LONGEST_PASSAGE):
        spans = [np.searchsorted(place, [passage.first, passage.stop]).tolist() for place in places]
        parts = [
            opinion._replace(log_probs=opinion.log_probs[first:stop])
            for opinion, (first, stop) in zip(opinions, spans, strict=True)
        ]
        finished = passage.before_pause or passage.stop == len(is_blank)
        ranked = pool(parts, before, finished)
        hypotheses = join_lists(hypotheses, ranked, n_best)
        before = [] if finished else before + ranked[0].classes
        for part, (first, _), found in zip(parts, spans, spikes, strict=True):
            labels = _translate(ranked[0].classes, opinions[0].vocabulary, part.vocabulary)
            found += (spike.moved(first) for spike in force_align(part.log_probs, labels))
    return without_repeats(hypotheses), spikes


def camera_weights(views: Sequence[str], dev_errors: Mapping[str, float]) -> list[float]:
    """A weight of up to 1 for each of the named views, by the WER that the model has from there.

    Side cameras tend to be wrong together, so with equal weights two outvote a better third.
    """
    errors = np.array([_expected_error(view, dev_errors) for view in views]) + _ADDED_WER
    return ((errors.min() / errors) ** _STEEPNESS).tolist()


def _expected_error(view: str, dev_errors: Mapping[str, float]) -> float:
    """The view's dev WER, or the nearest view's plus a penalty. With no angle, it is 100."""
    if view in dev_errors:
        return dev_errors[view]
    own, others = angles_of(view), {name: angles_of(name) for name in dev_errors}
    apart = {name: math.dist(own, angles) for name, angles in others.items() if own and angles}
    if not apart:
        return 100.0
    nearest = min(apart, key=apart.__getitem__)
    return dev_errors[nearest] + max(apart[nearest] - _SPARE_DEGREES, 0)


def _translate(classes: Sequence[int], source: Vocabulary, target: Vocabulary) -> list[int]:
    return target.encode(source.decode(classes))
