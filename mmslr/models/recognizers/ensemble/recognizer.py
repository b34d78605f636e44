"""The ensemble of the Video Swin paper's Figure 3."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.model import BaseModel
from torch import nn

from mmslr.checkpoints import build_model, load_state
from mmslr.decoding.fusion import Fusion, as_probabilities
from mmslr.models.recognizers.ensemble.members import Member, read_member, shared_glosses
from mmslr.safety import InputError
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import SignDataSample


@MODELS.register_module()
class VSTEnsembleRecognizer(BaseModel):
    """Fuses probabilities within each modality (equations 5–6), then across them (equation 7).

    Args:
        members: By name, each one's ``checkpoint`` and its ``weight`` within its modality. One of
            MMAction2's own recognizers also needs its ``config``, a file of ``labels`` and, if it
            reads depth, ``modality='depth'``. A member that is ``None`` is left out.
        modality_weights: By default the paper's for RGB with depth, and otherwise equal.
        vocabulary: That of a saved ensemble, which its checkpoint supplies.

    Attributes:
        pipeline: The config of the test pipeline, which holds each member's own.
    """

    def __init__(
        self,
        members: Mapping[str, Mapping[str, Any] | None],
        modality_weights: Mapping[str, float] | None = None,
        vocabulary: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        self.members = nn.ModuleDict()
        self.entries: dict[str, Member] = {}
        for name, entry in named_members(members).items():
            self.entries[name], state = read_member(name, entry, vocabulary)
            self.spec = DataSpec(shared_glosses(self.entries))
            self.members[name] = build_model(self.entries[name].model, self.entries[name].spec)
            # A test never calls init_weights, so weights named in an init_cfg would stay random.
            if state is not None:
                load_state(self.members[name], state, entry['checkpoint'])
        self.fusion = fusion_of(self.entries, modality_weights)
        self._columns = {
            name: np.array(sorted(range(len(member.glosses)), key=member.glosses.__getitem__))
            for name, member in self.entries.items()
        }
        pipelines = {
            name: {'pipeline': member.pipeline, 'fps': member.fps, 'layout': member.layout}
            for name, member in self.entries.items()
        }
        self.pipeline: list[dict[str, Any]] = [{'type': 'MemberInputs', 'members': pipelines}]
        self.eval()

    def stored_config(self) -> dict[str, Any]:
        """A config that builds this model again and names no file."""
        return {
            'type': type(self).__name__,
            'members': {
                name: m.stored_entry(self.spec.glosses) for name, m in self.entries.items()
            },
            'modality_weights': dict(self.fusion.modality_weights),
        }

    def forward(
        self,
        inputs: Mapping[str, Any],
        data_samples: Sequence[SignDataSample],
        mode: str = 'predict',
    ) -> Sequence[SignDataSample]:
        """``inputs`` has, by member, the batch as that member's pipeline made it."""
        if mode != 'predict':
            raise InputError('An ensemble only predicts. Train each member with its own config.')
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


def named_members(members: Any) -> dict[str, Mapping[str, Any]]:
    """The entries that are not ``None``. Their names become those of modules and of files."""
    if not isinstance(members, Mapping) or all(entry is None for entry in members.values()):
        raise InputError('An ensemble needs members=dict(NAME=dict(checkpoint=FILE), ...).')
    for name in members:
        reserved = name in ('config', 'pretrained', 'init_cfg') or hasattr(nn.ModuleDict(), name)
        if reserved or not re.fullmatch(r'[^\W_][\w-]{0,63}', name):
            raise InputError(f'"{name}" cannot name a member. Use a name such as rgb_large.')
    return {name: entry for name, entry in members.items() if entry is not None}


def fusion_of(members: Mapping[str, Member], weights: Mapping[str, float] | None) -> Fusion:
    modalities = {name: member.modality for name, member in members.items()}
    return Fusion.of(modalities, {name: m.weight for name, m in members.items()}, weights)
