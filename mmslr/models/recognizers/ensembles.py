"""Ensembles of trained recognizers, built from a config or from a saved checkpoint.

``mmslr.decoding.fusion`` and ``mmslr.decoding.pooling`` have the arithmetic.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.model import BaseModel
from mmengine.registry import DefaultScope
from torch import nn

from mmslr.checkpoints import Checkpoint, build_model, load_state
from mmslr.decoding.fusion import Fusion, as_probabilities, shares_of
from mmslr.decoding.pooling import Opinion, pool
from mmslr.models.recognizers.members import (
    Member,
    is_ensemble,
    named_members,
    read_member,
    shared_spec,
)
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample


class Ensemble(BaseModel):
    """Trained models with one vocabulary, each fed by its own pipeline.

    Attributes:
        pipeline: The config of the test pipeline, which holds each member's own.
    """

    reads_sentences = False

    def __init__(
        self, members: Mapping[str, Mapping[str, Any] | None], vocabulary: Sequence[str] | None
    ) -> None:
        super().__init__()
        self.members = nn.ModuleDict()
        self.entries: dict[str, Member] = {}
        for name, entry in named_members(members).items():
            self.entries[name], state = read_member(name, entry, vocabulary, self.reads_sentences)
            self.spec = shared_spec(self.entries)
            self.members[name] = build_model(self.entries[name].model, self.entries[name].spec)
            # A test never calls init_weights, so weights named in an init_cfg would stay random.
            if state is not None:
                load_state(self.members[name], state, entry['checkpoint'])
        pipelines = {
            name: {
                'pipeline': member.pipeline,
                'fps': member.fps,
                'layout': member.layout,
                'reframed': member.spec.framing == self.spec.framing,
            }
            for name, member in self.entries.items()
        }
        self.pipeline: list[dict[str, Any]] = [{'type': 'MemberInputs', 'members': pipelines}]
        self.eval()

    def stored_config(self) -> dict[str, Any]:
        """A config that builds this model again and names no file."""
        members = {name: m.stored_entry(self.spec.glosses) for name, m in self.entries.items()}
        return {'type': type(self).__name__, 'members': members}

    def forward(
        self,
        inputs: Mapping[str, Any],
        data_samples: Sequence[SignDataSample],
        mode: str = 'predict',
    ) -> Sequence[SignDataSample]:
        """``inputs`` has, by member, the batch as that member's pipeline made it."""
        if mode != 'predict':
            raise InputError('An ensemble only predicts. Train each member with its own config.')
        return self.predict(inputs, data_samples)

    @abstractmethod
    def predict(
        self, inputs: Mapping[str, Any], data_samples: Sequence[SignDataSample]
    ) -> Sequence[SignDataSample]:
        """The samples, with the members' joint result."""


@MODELS.register_module()
class VSTEnsembleRecognizer(Ensemble):
    """Fuses probabilities within each modality (equations 5–6), then across them (equation 7).

    This is the ensemble of the Video Swin paper's Figure 3.

    Args:
        members: By name, each one's ``checkpoint`` and its ``weight`` within its modality. One of
            MMAction2's own recognizers also needs its ``config``, a file of ``labels`` and, if it
            reads depth, ``modality='depth'``. A member that is ``None`` is left out, and one of
            weight 0 is only reported. A member's pipeline gives its default ``modality``: ``rgb``,
            ``depth``, ``rgbd`` or ``pose``.
        modality_weights: By default the paper's for RGB with depth, and otherwise equal. Only the
            ratios of weights matter.
        vocabulary: The glosses of a saved ensemble, which its checkpoint supplies.
    """

    def __init__(
        self,
        members: Mapping[str, Mapping[str, Any] | None],
        modality_weights: Mapping[str, float] | None = None,
        vocabulary: Sequence[str] | None = None,
    ) -> None:
        super().__init__(members, vocabulary)
        self.fusion = fusion_of(self.entries, modality_weights)
        self._columns = {
            name: np.array(sorted(range(len(member.glosses)), key=member.glosses.__getitem__))
            for name, member in self.entries.items()
        }

    def stored_config(self) -> dict[str, Any]:
        return {**super().stored_config(), 'modality_weights': dict(self.fusion.modality_weights)}

    def predict(
        self, inputs: Mapping[str, Any], data_samples: Sequence[SignDataSample]
    ) -> Sequence[SignDataSample]:
        scores = {}
        for name, member in self.members.items():
            own_order = class_probabilities(member, inputs[name], len(data_samples))
            scores[name] = own_order[:, self._columns[name]]
        by_modality, fused = self.fusion(scores)
        for row, sample in enumerate(data_samples):
            sample.set_pred_score(fused[row]).set_pred_label(int(fused[row].argmax()))
            sample.member_scores = {name: table[row] for name, table in scores.items()}
            sample.modality_scores = {name: table[row] for name, table in by_modality.items()}
            sample.member_modalities = self.fusion.modalities
        return data_samples


@torch.no_grad()
def class_probabilities(model: Any, inputs: Any, clips: int) -> np.ndarray:
    """The B×C probabilities from any recognizer of isolated signs."""
    blank = [ActionDataSample() for _ in range(clips)]
    samples = model.test_step({'inputs': inputs, 'data_samples': blank})
    return np.stack([as_probabilities(s.pred_score.float().cpu().numpy()) for s in samples])


def fusion_of(members: Mapping[str, Member], weights: Mapping[str, float] | None) -> Fusion:
    modalities = {name: member.modality for name, member in members.items()}
    return Fusion.of(modalities, {name: m.weight for name, m in members.items()}, weights)


@MODELS.register_module()
class CSLREnsembleRecognizer(Ensemble):
    """Pools its members' n-best lists, and takes the sentence that they find likeliest together.

    The members may differ in their inputs, frame rates, steps and language models.

    Args:
        members: By name, each one's ``checkpoint`` and its ``weight``. A member that is ``None``
            is left out.
        vocabulary: The glosses of a saved ensemble, which its checkpoint supplies.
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
        return [[opinion] for opinion in _member_opinions(model, inputs, 1.0)]
    shares = model.shares.items()
    by_member = [
        _member_opinions(model.members[name], inputs[name], share)
        for name, share in shares
        if share
    ]
    return list(zip(*by_member, strict=True))


def best_sentence(opinions: Sequence[Opinion]) -> tuple[str, ...]:
    return tuple(opinions[0].vocabulary.decode(pool(opinions)[0].classes))


@torch.no_grad()
def _member_opinions(recognizer: Any, inputs: Any, weight: float) -> list[Opinion]:
    outputs = recognizer(**recognizer.data_preprocessor({'inputs': inputs}), mode='tensor')
    log_probs = outputs.logits.float().log_softmax(dim=2).cpu()
    if not log_probs.isfinite().all():
        raise InputError('The model gives non-finite logits. Check its weights and its input.')
    return [
        Opinion(clip[:steps], recognizer.head.decoder, recognizer.vocabulary, weight)
        for clip, steps in zip(log_probs.numpy(), outputs.lengths.tolist(), strict=True)
    ]


def ensemble_config(model: Mapping[str, Any], saved: object = None) -> dict[str, Any]:
    """With a ``saved`` ensemble, ``model`` only chooses among its members and weighs them."""
    members = named_members(model['members'])
    if saved is None:
        return {**model, 'members': members}
    if not isinstance(saved, Checkpoint) or not is_ensemble(saved.config.get('model')):
        raise InputError(
            'An ensemble config names the checkpoints of its members. Leave out CHECKPOINT, or '
            'give one that `mmslr ensemble CONFIG --save FILE` wrote.'
        )
    stored = saved.part('model', 'members')
    for name, entry in members.items():
        if name not in stored:
            raise InputError(f'{saved.path} has no member "{name}". It has {", ".join(stored)}.')
        members[name] = {**stored[name], 'weight': entry.get('weight', 1.0)}
    return {**model, 'members': members, 'vocabulary': saved.spec.glosses}


def build_ensemble(model: Mapping[str, Any], saved: object = None) -> Any:
    """An ``Ensemble`` of the kind that ``model`` names."""
    with DefaultScope.overwrite_default_scope('mmaction'):
        ensemble = MODELS.build(ensemble_config(model, saved))
    if isinstance(saved, Checkpoint):
        prefixes = tuple(f'members.{name}.' for name in ensemble.members)
        state = {key: value for key, value in saved.state_dict.items() if key.startswith(prefixes)}
        load_state(ensemble, state, saved.path)
    return ensemble
