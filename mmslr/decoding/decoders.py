"""The searches as components: each maps S×C log-probabilities to classes. None needs torch."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from mmslr.decoding.language_model import LanguageModel, LanguageModelOptions
from mmslr.decoding.likelihood import ctc_log_probabilities
from mmslr.decoding.search import Hypothesis, greedy_search, ranked_labellings
from mmslr.safety import InputError

Decoder = Callable[[np.ndarray], list[int]]

DEFAULT_DECODER = {'type': 'BeamSearchDecoder'}


class GreedyDecoder:
    """The likeliest class of each step, with repeats merged and blanks dropped."""

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        return greedy_search(log_probs)

    def n_best(self, log_probs: np.ndarray, count: int | None = None) -> list[Hypothesis]:
        """Its one labelling, with its exact log-probability."""
        return _only_hypothesis(self, log_probs)[:count]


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
    """``BeamSearchDecoder.n_best`` for a decoder of any kind. One with no ``n_best`` gives one."""
    if language_model_of(decoder):
        return decoder.n_best(log_probs, count, before, finished)
    if hasattr(decoder, 'n_best'):
        return decoder.n_best(log_probs, count)
    return _only_hypothesis(decoder, log_probs)


def _only_hypothesis(decoder: Decoder, log_probs: np.ndarray) -> list[Hypothesis]:
    classes = list(decoder(log_probs))
    return [Hypothesis(classes, float(ctc_log_probabilities(log_probs, [classes])[0]))]


OWN_DECODERS: dict[str, Callable[..., Decoder]] = {
    'GreedyDecoder': GreedyDecoder,
    'BeamSearchDecoder': BeamSearchDecoder,
}


def build_decoder(config: Mapping[str, Any] | None = None) -> Decoder:
    """Build a decoder, by default a beam of 10. Only one that is not mmslr's loads MMAction2."""
    arguments = dict(config or DEFAULT_DECODER)
    if arguments.get('type') in OWN_DECODERS:
        return OWN_DECODERS[arguments.pop('type')](**arguments)
    from mmaction.registry import TASK_UTILS

    return TASK_UTILS.build(arguments)
