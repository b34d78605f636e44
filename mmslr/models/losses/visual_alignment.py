"""The Visual Alignment Constraint (Min et al., ICCV 2021)."""

from collections.abc import Sequence

from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.heads import CTCOutputs
from mmslr.models.losses.ssd import softened_divergence
from mmslr.models.packing import length_mask
from mmslr.structures import BLANK
from mmslr.structures.data_sample import SignDataSample


@MODELS.register_module()
class VisualAlignmentLoss(nn.Module):
    """Distils the sequence model's logits into the 1D CNN's, blank aside, over all real steps.

    Args:
        weight: Its weight beside the CTC losses.
        temperature: Both logits are divided by it before the softmax.
    """

    def __init__(self, weight: float = 25.0, temperature: float = 8.0) -> None:
        super().__init__()
        self.weight = weight
        self.temperature = temperature

    def forward(self, outputs: CTCOutputs, samples: Sequence[SignDataSample]) -> dict[str, Tensor]:
        real = length_mask(outputs.lengths, outputs.logits.shape[1])
        teacher = outputs.logits.detach()[real][:, BLANK + 1 :]
        student = outputs.conv_logits[real][:, BLANK + 1 :]
        divergence = softened_divergence(teacher, student, self.temperature)
        return {'loss_alignment': self.weight * divergence}
