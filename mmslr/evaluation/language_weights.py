"""How much say a language model gets, by the errors on clips that the model was not trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmslr.decoding.language_model import LanguageModel, LanguageModelOptions
from mmslr.decoding.ngram import NGram
from mmslr.decoding.search import ranked_labellings
from mmslr.scoring import Counts, Transcript, count_errors
from mmslr.structures import Vocabulary

_WEIGHTS = (0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3)
# A weight makes every gloss cost something, so the bonus that makes up for it grows with it.
_BONUSES_PER_WEIGHT = (0, 1, 2, 3)


class Posteriors(NamedTuple):
    """A clip's S×C log-probabilities, and its label as a transcript with no hypothesis yet."""

    log_probs: np.ndarray
    transcript: Transcript


class Trial(NamedTuple):
    """Clips to decode, and how they are searched and scored."""

    clips: Sequence[Posteriors]
    vocabulary: Vocabulary
    width: int = 10
    protocol: str = 'plain'

    def errors(self, model: LanguageModel | None) -> list[Counts]:
        transcripts = []
        for log_probs, transcript in self.clips:
            best = next(ranked_labellings(log_probs, self.width, language_model=model))
            glosses = tuple(self.vocabulary.decode(best.classes))
            transcripts.append(replace(transcript, hypothesis=glosses))
        return count_errors(transcripts, self.protocol)

    def wer(self, model: LanguageModel | None) -> float:
        return Counts.pool(self.errors(model)).wer


def tune(ngram: NGram, options: LanguageModelOptions, trial: Trial) -> LanguageModel:
    """The weight and bonus with the fewest errors, of those that ``options`` leaves open.

    A tie goes to the lower weight, so a language model that does not help gets none.
    """
    models = []
    for weight in _WEIGHTS if options.weight is None else [options.weight]:
        open_bonuses = sorted({round(weight * share, 2) for share in _BONUSES_PER_WEIGHT})
        for bonus in open_bonuses if options.bonus is None else [options.bonus]:
            models.append(LanguageModel(ngram, weight, bonus))
    return min(models, key=trial.wer)
