"""The ensemble of the Video Swin paper's Figure 3."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample

from mmslr.decoding.fusion import Fusion, as_probabilities
from mmslr.models.recognizers.ensemble.base import Ensemble
from mmslr.models.recognizers.ensemble.members import Member
from mmslr.models.recognizers.ensemble.members import named_members as named_members
from mmslr.structures.data_sample import SignDataSample


@MODELS.register_module()
class VSTEnsembleRecognizer(Ensemble):
    """Fuses probabilities within each modality (equations 5–6), then across them (equation 7).

    Args:
        members: By name, each one's ``checkpoint`` and its ``weight`` within its modality. One of
            MMAction2's own recognizers also needs its ``config``, a file of ``labels`` and, if it
            reads depth, ``modality='depth'``. A member that is ``None`` is left out.
        modality_weights: By default the paper's for RGB with depth, and otherwise equal.
        vocabulary: That of a saved ensemble, which its checkpoint supplies.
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
        scores = {name: self._ask(name, inputs[name], len(data_samples)) for name in self.members}
        by_modality, fused = self.fusion(scores)
        for row, sample in enumerate(data_samples):
            sample.set_pred_score(fused[row]).set_pred_label(int(fused[row].argmax()))
            sample.member_scores = {name: table[row] for name, table in scores.items()}
            sample.modality_scores = {name: table[row] for name, table in by_modality.items()}
            sample.member_modalities = self.fusion.modalities
        return data_samples

    def logits(self, inputs: Mapping[str, Any], clips: int) -> np.ndarray:
        """B×C of its only member, each the mean over a clip's crops."""
        ((name, member),) = self.members.items()
        head: Any = member.cls_head
        seen = []
        # MMAction2's recognizers return only the softmax of what their head gives.
        with head.register_forward_hook(lambda *call: seen.append(call[-1])):
            self._ask(name, inputs[name], clips)
        by_crop = seen[-1].float().cpu().numpy().reshape(clips, -1, len(self.spec.glosses))
        return by_crop.mean(axis=1)[:, self._columns[name]]

    @torch.no_grad()
    def _ask(self, name: str, inputs: Any, clips: int) -> np.ndarray:
        """A member's B×C probabilities, in the ensemble's order of glosses."""
        member: Any = self.members[name]
        blank = [ActionDataSample() for _ in range(clips)]
        samples = member.test_step({'inputs': inputs, 'data_samples': blank})
        rows = [as_probabilities(sample.pred_score.float().cpu().numpy()) for sample in samples]
        return np.stack(rows)[:, self._columns[name]]


def fusion_of(members: Mapping[str, Member], weights: Mapping[str, float] | None) -> Fusion:
    modalities = {name: member.modality for name, member in members.items()}
    return Fusion.of(modalities, {name: m.weight for name, m in members.items()}, weights)
