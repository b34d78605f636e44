"""Fitting a gloss language model to a checkpoint, and tuning its weight on the dev split.

The fitted model is stored in the config of the checkpoint's decoder.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from mmaction.registry import TASK_UTILS
from mmengine.dataset import pseudo_collate

from mmslr.checkpoints import Checkpoint
from mmslr.checkpoints.building import builds, listed
from mmslr.decoding.language_model import (
    LanguageModel,
    LanguageModelOptions,
    NGram,
    encode_sentences,
)
from mmslr.decoding.search import DEFAULT_DECODER, BeamSearchDecoder, ranked_labellings
from mmslr.evaluation.wer import Counts, Transcript, count_errors
from mmslr.models.recognizers.ensembles import opinions_of
from mmslr.models.recognizers.members import is_ensemble
from mmslr.safety import InputError
from mmslr.structures import Vocabulary

_WEIGHTS = (0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3)
# A weight makes every gloss cost something, so the bonus that makes up for it grows with it.
_BONUSES_PER_WEIGHT = (0, 1, 2, 3)
# Enough clips to tune two numbers. In training, the other ranks wait while one reads these.
_TUNING_CLIPS = 600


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


def decoder_config(model: Any) -> dict[str, Any]:
    """The decoder's dict in a model's config, to change in place; or a copy of the default."""
    head = model.get('head') if isinstance(model, Mapping) else None
    return (head or {}).get('decoder') or dict(DEFAULT_DECODER)


def set_decoder(model: dict[str, Any], decoder: Mapping[str, Any]) -> None:
    model['head'] = {**(model.get('head') or {}), 'decoder': decoder}


def takes_language_model(model: Any) -> bool:
    return builds(decoder_config(model), BeamSearchDecoder, TASK_UTILS)


def language_model_options(model: Any) -> LanguageModelOptions | None:
    """The language model that a model's config asks for, if any."""
    config = decoder_config(model).get('language_model')
    if config is None or not takes_language_model(model):
        return None
    return LanguageModelOptions.read(config)


def forget_fitted(model: Any) -> None:
    """Take the counts out of a config that came from a checkpoint, before it is logged."""
    if language_model_options(model):
        decoder_config(model)['language_model'].pop('fitted', None)
    members = model['members'] if is_ensemble(model) else None
    for member in members.values() if isinstance(members, Mapping) else ():
        if isinstance(member, Mapping):
            forget_fitted(member.get('model'))


def stored_decoder(model: Any, checkpoint: Checkpoint) -> dict[str, Any] | None:
    """The decoder of a model's config, with a checkpoint's language model if it takes that.

    A language model goes with the weights, unless the config has ``language_model=None``.
    """
    decoder = decoder_config(model)
    options = decoder.get('language_model', {})
    stored = language_model_options(checkpoint.config.get('model'))
    if options is None or not (stored and stored.fitted and takes_language_model(model)):
        return None
    return {**decoder, 'language_model': {**options, 'fitted': stored.fitted}}


def with_language_model(checkpoint: Checkpoint, model: LanguageModel) -> Checkpoint:
    config = copy.deepcopy(checkpoint.config)
    options = {'order': model.ngram.order, 'fitted': model.stored()}
    set_decoder(config['model'], {**decoder_config(config['model']), 'language_model': options})
    return replace(checkpoint, config=config)


def check_labelled(dataset: Any) -> None:
    if not any(clip.gloss for clip in dataset.clips):
        raise InputError(
            'The language model is tuned on the dev split, which has no labels. Label it, or give '
            'its weight and leave the split out.'
        )


def run_trial(recognizer: Any, dataset: Any, evaluator: Any) -> Trial:
    """A recognizer's posteriors for some labelled clips, to be scored as ``evaluator`` says."""
    labelled = [index for index, clip in enumerate(dataset.clips) if clip.gloss]
    clips = []
    for index in sorted(np.random.default_rng(0).permutation(labelled)[:_TUNING_CLIPS].tolist()):
        batch = pseudo_collate([dataset[index]])
        [[opinion]], [sample] = opinions_of(recognizer, batch['inputs']), batch['data_samples']
        label = Transcript(sample.id, tuple(sample.gt_glosses), (), source=sample.source)
        clips.append(Posteriors(opinion.log_probs, label))
    protocols = (metric['protocol'] for metric in listed(evaluator) if 'protocol' in metric)
    return Trial(
        clips, recognizer.vocabulary, recognizer.head.decoder.width, next(protocols, 'plain')
    )


def fit_language_model(
    ngram: NGram, options: LanguageModelOptions, trial: Trial | None
) -> tuple[LanguageModel, dict[str, float]]:
    """The language model, and its figures. With no ``trial``, ``options`` must give a weight."""
    if trial is None:
        assert options.weight is not None
        model = LanguageModel(ngram, options.weight, options.bonus or 0)
        return model, {'order': ngram.order, 'weight': model.weight, 'bonus': model.bonus}
    model = tune(ngram, options, trial)
    references = (clip.transcript.reference for clip in trial.clips)
    return model, {
        'order': ngram.order,
        'weight': model.weight,
        'bonus': model.bonus,
        'perplexity': ngram.perplexity(encode_sentences(references, trial.vocabulary)),
        'wer_without': trial.wer(None),
        'wer': trial.wer(model),
    }


def describe_fit(figures: Mapping[str, float]) -> str:
    text = 'The language model has order {order}, weight {weight:g} and bonus {bonus:g}.'
    if 'wer' in figures:
        text += (
            ' On the clips that tuned it, its perplexity is {perplexity:.1f}, and WER is '
            '{wer:.1f} with it and {wer_without:.1f} without.'
        )
    return text.format(**figures)
