"""MSKA's head fusion and self-distillation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.heads.ctc import CTCHead, ctc_loss
from mmslr.models.packing import length_mask
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample


class BranchOutputs(NamedTuple):
    """Each branch's B×S×C logits, the log of the sum of their probabilities, and the steps."""

    branch_logits: tuple[Tensor, ...]
    logits: Tensor
    lengths: Tensor

    @property
    def conv_logits(self) -> Tensor:
        raise InputError(
            "AveragedCTCHead does not classify the 1D CNN's features, and a loss asks for those "
            "logits. Leave out VisualAlignmentLoss, and the SSDHook's teach_conv."
        )


@MODELS.register_module()
class AveragedCTCHead(CTCHead):
    """A classifier and a CTC loss for each branch. Their mean is decoded, and teaches each.

    Args:
        num_classes: The glosses and the blank. The recognizer supplies this and both widths.
        in_channels: The width of the sequence model, whose branches lie side by side.
        conv_channels: That of the features before it, which are not classified.
        branches: How many there are.
        distillation_weight: That of KL(mean ‖ branch), summed over steps and branches.
        options: The ``losses`` and the ``decoder`` of ``CTCHead``.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int,
        conv_channels: int,
        branches: int = 4,
        distillation_weight: float = 1.0,
        **options: Any,
    ) -> None:
        width = in_channels // branches
        super().__init__(num_classes, width, width, **options)
        self.classifier: Any = nn.ModuleList(nn.Linear(width, num_classes) for _ in range(branches))
        self.distillation_weight = distillation_weight

    def forward(self, conv_features: Tensor, features: Tensor, lengths: Tensor) -> Any:
        """Classify B×S×D ``features``. The logits are float32 whatever the precision before."""
        shares = features.to(self.classifier[0].weight.dtype).chunk(len(self.classifier), dim=2)
        with torch.autocast(features.device.type, enabled=False):
            logits = tuple(linear(x) for linear, x in zip(self.classifier, shares, strict=True))
            together = torch.stack(logits).log_softmax(dim=3).logsumexp(dim=0)
        return BranchOutputs(logits, together, lengths)

    def own_losses(self, outputs: Any, samples: Sequence[SignDataSample]) -> dict[str, Tensor]:
        labels = [sample.gt_label for sample in samples]
        ctc = [ctc_loss(logits, outputs.lengths, labels) for logits in outputs.branch_logits]
        real = length_mask(outputs.lengths, outputs.logits.shape[1])
        teacher = outputs.logits.detach()[real].log_softmax(dim=1)
        students = torch.stack([logits[real] for logits in outputs.branch_logits]).log_softmax(2)
        divergence = (teacher.exp() * (teacher - students)).sum() / len(samples)
        return {
            'loss_ctc': torch.stack(ctc).sum(),
            'loss_distillation': self.distillation_weight * divergence,
        }
