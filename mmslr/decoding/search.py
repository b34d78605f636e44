"""Greedy and beam search of a clip's CTC posteriors, as decoders that a config can name.

A gloss that is signed twice in a row is kept twice. Nothing here needs torch.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mmslr.components import build
from mmslr.decoding.language_model import Context, LanguageModel, LanguageModelOptions
from mmslr.decoding.probabilities import ctc_log_probabilities
from mmslr.safety import InputError
from mmslr.structures import BLANK

# A prefix is its parent's number and its last gloss, so that extending one takes constant time.
Prefix = tuple[int, int]
# For each prefix, likeliest first: the probability of its paths that end in a blank, and of the
# others. These are rescaled at each step, which is cheaper than adding logarithms.
Beam = dict[Prefix, tuple[float, float]]

_EMPTY: Prefix = (-1, BLANK)

# Maps S×C log-probabilities to classes.
Decoder = Callable[[np.ndarray], list[int]]

DEFAULT_DECODER = {'type': 'BeamSearchDecoder'}


class Hypothesis(NamedTuple):
    """A labelling, and its log-probability plus whatever a language model adds."""

    classes: list[int]
    score: float


def ranked_labellings(
    log_probs: np.ndarray,
    width: int = 10,
    margin: float = 10.0,
    language_model: LanguageModel | None = None,
    before: Sequence[int] = (),
    finished: bool = True,
) -> Iterator[Hypothesis]:
    """The final beam of a prefix beam search, best first. A score leaves out the pruned paths.

    Each step tries the blank and its ``width`` likeliest glosses. A class or a prefix whose
    log-probability is more than ``margin`` below the best is dropped.

    The language model takes these steps to follow the classes ``before`` and, if ``finished``, to
    end their sentence.
    """
    numbers = {_EMPTY: 0}
    beam: Beam = {_EMPTY: (1.0, 0.0)}
    prior = _Prior(language_model, before) if language_model else None
    log_scale = float(log_probs.max(axis=1).sum(dtype=float))
    for blank, candidates in _steps(log_probs, width, margin):
        if candidates:
            beam, best = _advance(beam, numbers, blank, candidates, width, math.exp(-margin), prior)
            log_scale += math.log(best)
        else:
            beam = {prefix: (b + g, 0.0) for prefix, (b, g) in beam.items()}
    scores = {prefix: math.log(b + g) for prefix, (b, g) in beam.items() if b + g > 0}
    if prior and finished:
        for prefix in scores:
            scores[prefix] += prior.model.end_score(prior.contexts[numbers[prefix]])
    prefixes = list(numbers)
    for prefix in sorted(scores, key=scores.__getitem__, reverse=True):
        yield Hypothesis(_spell(prefix, prefixes), log_scale + scores[prefix])


def _spell(prefix: Prefix, prefixes: list[Prefix]) -> list[int]:
    glosses = []
    while prefix != _EMPTY:
        glosses.append(prefix[1])
        prefix = prefixes[prefix[0]]
    return glosses[::-1]


class _Prior:
    """The language model's factor for extending a prefix, given by its number, with a gloss."""

    def __init__(self, model: LanguageModel, before: Sequence[int]) -> None:
        self.model, self.weight, self.gain = model, model.weight, math.exp(model.bonus)
        self.contexts: list[Context] = []
        # No gloss after the prefix has a higher factor.
        self.ceilings: list[float] = []
        self._append(model.ngram.start(before))

    def factor(self, number: int, gloss: int) -> float:
        return self.gain * self.contexts[number].probability(gloss) ** self.weight

    def add(self, parent: int, gloss: int) -> None:
        self._append(self.model.ngram.follow(self.contexts[parent], gloss))

    def _append(self, context: Context) -> None:
        self.contexts.append(context)
        self.ceilings.append(self.gain * context.highest**self.weight)


def _steps(
    log_probs: np.ndarray, width: int, margin: float
) -> Iterator[tuple[float, dict[int, float]]]:
    """The blank's probability and those of the glosses worth trying, relative to the best class."""
    best, glosses = log_probs.max(axis=1), log_probs[:, BLANK + 1 :]
    least = best - margin
    if glosses.shape[1] > width:
        least = np.maximum(least, np.partition(glosses, -width, axis=1)[:, -width])
    steps, columns = np.divmod(np.flatnonzero(glosses >= least[:, None]), glosses.shape[1])
    probabilities = np.exp(glosses[steps, columns] - best[steps], dtype=float)
    order = np.argsort(-probabilities, kind='stable')
    candidates: list[dict[int, float]] = [{} for _ in best]
    found = (values[order].tolist() for values in (steps, columns + 1, probabilities))
    for step, gloss, probability in zip(*found, strict=True):
        if len(candidates[step]) < width:
            candidates[step][gloss] = probability
    blanks = np.exp(log_probs[:, BLANK] - best, dtype=float).tolist()
    return zip(blanks, candidates, strict=True)


def _advance(
    beam: Beam,
    numbers: dict[Prefix, int],
    blank: float,
    candidates: dict[int, float],
    width: int,
    floor: float,
    prior: _Prior | None,
) -> tuple[Beam, float]:
    """Advance the beam by one step. Returns the new beam, and the factor it was divided by.

    ``candidates`` are in falling order. ``numbers`` and ``prior`` gain the new prefixes.
    """
    by_number = {numbers[prefix]: (prefix[1], *paths) for prefix, paths in beam.items()}
    kept = []
    for prefix, (after_blank, after_gloss) in beam.items():
        parent, gloss = prefix
        ends_blank = (after_blank + after_gloss) * blank
        if gloss in candidates and parent in by_number:
            before, parent_blank, parent_gloss = by_number[parent]
            arriving = parent_blank if gloss == before else parent_blank + parent_gloss
            after_gloss += arriving * prior.factor(parent, gloss) if prior else arriving
        ends_gloss = after_gloss * candidates.get(gloss, 0.0)
        kept.append((ends_blank + ends_gloss, prefix, ends_blank, ends_gloss))
    heapq.heapify(kept)
    # A new prefix has one parent, so one that is below the beam's worst now will stay there.
    for number, (last, after_blank, after_gloss) in by_number.items():
        total = after_blank + after_gloss
        ceiling = total * prior.ceilings[number] if prior else total
        for gloss, probability in candidates.items():
            full = len(kept) == width
            if full and ceiling * probability <= kept[0][0]:
                break
            if (number, gloss) not in beam:
                mass = (after_blank if gloss == last else total) * probability
                if prior:
                    mass *= prior.factor(number, gloss)
                push = heapq.heappushpop if full else heapq.heappush
                push(kept, (mass, (number, gloss), 0.0, mass))
    kept.sort(reverse=True)
    best = kept[0][0]
    beam = {prefix: (b / best, g / best) for total, prefix, b, g in kept if total >= best * floor}
    for prefix in beam:
        if prefix not in numbers:
            numbers[prefix] = len(numbers)
            if prior:
                prior.add(*prefix)
    return beam, best


class GreedyDecoder:
    """The likeliest class of each step, with repeats merged and blanks dropped."""

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        path = log_probs.argmax(axis=1)
        starts_run = np.diff(path, prepend=BLANK) != 0
        return path[starts_run & (path != BLANK)].tolist()


class BeamSearchDecoder:
    """Prefix beam search, which sums over the paths of each labelling.

    Args:
        width: How many labellings it keeps at each step.
        language_model: The ``LanguageModelOptions`` of a gloss n-gram, such as ``dict(order=3)``.
            It takes effect once it is fitted, at the end of training.
    """

    def __init__(self, width: int = 10, language_model: Mapping[str, Any] | None = None) -> None:
        self.width = width
        options = LanguageModelOptions.read({} if language_model is None else language_model)
        self.language_model = options.build()

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        return self.n_best(log_probs, 1)[0].classes

    def n_best(
        self,
        log_probs: np.ndarray,
        count: int | None = None,
        before: Sequence[int] = (),
        finished: bool = True,
    ) -> list[Hypothesis]:
        """Up to ``count`` labellings, and at most ``width``, best first.

        For a piece of a sentence, give the classes ``before`` it, and ``finished=False`` if more
        may follow.
        """
        model = self.language_model
        if model and model.ngram.classes != log_probs.shape[1]:
            raise InputError(
                f'The language model is for {model.ngram.classes} classes, and the model has '
                f'{log_probs.shape[1]}. Fit it again with `mmslr lm`.'
            )
        ranked = ranked_labellings(
            log_probs, self.width, language_model=model, before=before, finished=finished
        )
        return list(islice(ranked, count))


def language_model_of(decoder: Decoder) -> LanguageModel | None:
    model = getattr(decoder, 'language_model', None)
    return model if isinstance(model, LanguageModel) else None


def rank(
    decoder: Any,
    log_probs: np.ndarray,
    count: int | None = None,
    before: Sequence[int] = (),
    finished: bool = True,
) -> list[Hypothesis]:
    """``BeamSearchDecoder.n_best`` for any decoder.

    A user's decoder may have ``n_best(log_probs, count)``. Without it, the list has one entry.
    """
    if language_model_of(decoder):
        return decoder.n_best(log_probs, count, before, finished)
    if hasattr(decoder, 'n_best'):
        return decoder.n_best(log_probs, count)
    classes = list(decoder(log_probs))
    return [Hypothesis(classes, float(ctc_log_probabilities(log_probs, [classes])[0]))]


def build_decoder(config: Mapping[str, Any] | None = None) -> Decoder:
    """By default a beam of 10. Only a decoder that is not mmslr's loads MMAction2."""
    return build(config or DEFAULT_DECODER, 'TASK_UTILS')
