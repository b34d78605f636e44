"""Continuous recognizers as the members of one model. ``decoding.pooling`` has the arithmetic."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmaction.registry import MODELS

from mmslr.decoding.fusion import shares_of
from mmslr.decoding.pooling import Opinion, pool
from mmslr.models.recognizers.ensemble.base import Ensemble
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample


@MODELS.register_module()
class CSLREnsembleRecognizer(Ensemble):
    """Pools its members' n-best lists, and takes the sentence that they find likeliest together.

    The members may differ in their inputs, frame rates, steps and language models.

    Args:
        members: By name, each one's ``checkpoint`` and its ``weight``. A member that is ``None``
            is left out.
        vocabulary: That of a saved ensemble, which its checkpoint supplies.
    """

    reads_sentences = True

    def __init__(
        self,
        members: Mapping[str, Mapping[str, Any] | None],
        vocabulary: Sequence[str] | None = None,
    ) -> None:
        super().__init__(members, vocabulary)
        self.shares = shares_of({name: member.weight for name, member in self.entries.items()})

    def predict(
        self, inputs: Mapping[str, Any], data_samples: Sequence[SignDataSample]
    ) -> Sequence[SignDataSample]:
        for sample, opinions in zip(data_samples, opinions_of(self, inputs), strict=True):
            sample.pred_glosses = best_sentence(opinions)
        return data_samples


def opinions_of(model: Any, inputs: Any) -> list[Sequence[Opinion]]:
    """For each clip of a batch, a ``CSLRRecognizer``'s opinion, or one from each member."""
    if not isinstance(model, CSLREnsembleRecognizer):
        return [[opinion] for opinion in _ask(model, inputs, 1.0)]
    shares = model.shares.items()
    by_member = [_ask(model.members[name], inputs[name], share) for name, share in shares if share]
    return list(zip(*by_member, strict=True))


def best_sentence(opinions: Sequence[Opinion]) -> tuple[str, ...]:
    return tuple(opinions[0].vocabulary.decode(pool(opinions)[0].classes))


@torch.no_grad()
def _ask(recognizer: Any, inputs: Any, weight: float) -> list[Opinion]:
    outputs = recognizer(**recognizer.data_preprocessor({'inputs': inputs}), mode='tensor')
    log_probs = outputs.logits.float().log_softmax(dim=2).cpu()
    if not log_probs.isfinite().all():
        raise InputError('The model gives non-finite logits. Check its weights and its input.')
    return [
        Opinion(clip[:steps], recognizer.head.decoder, recognizer.vocabulary, weight)
        for clip, steps in zip(log_probs.numpy(), outputs.lengths.tolist(), strict=True)
    ]
