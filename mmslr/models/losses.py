"""The losses beside CTC: CanonSLR's soft-target distillation, and VAC's visual alignment."""

from collections.abc import Sequence

from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.heads import CTCOutputs
from mmslr.models.packing import length_mask
from mmslr.structures import BLANK
from mmslr.structures.data_sample import SignDataSample


def softened_divergence(teacher: Tensor, student: Tensor, temperature: float) -> Tensor:
    """temperature² KL(teacher ‖ student) of S×C logits: summed over C, averaged over S."""
    teacher, student = ((logits / temperature).log_softmax(dim=1) for logits in (teacher, student))
    divergence = nn.functional.kl_div(student, teacher, reduction='batchmean', log_target=True)
    return temperature**2 * divergence


@MODELS.register_module()
class SSDLoss(nn.Module):
    """Sequence-Level Soft-Target Distillation: equation 19 times λ.

    ``SSDHook`` adds it to the head and supplies the teacher's logits. A clip in the anchor view, or
    with no twin in that view, has no such logits and counts as zero in the batch's mean.

    Args:
        weight: The paper's λ.
        temperature: Both logits are divided by it before the softmax.
        teach_conv: Give the 1D CNN's logits the same term.
    """

    def __init__(
        self, weight: float = 40.0, temperature: float = 8.0, teach_conv: bool = False
    ) -> None:
        super().__init__()
        self.weight = weight
        self.temperature = temperature
        self.teach_conv = teach_conv

    def forward(self, outputs: CTCOutputs, samples: Sequence[SignDataSample]) -> dict[str, Tensor]:
        terms = {'loss_ssd': self._term(outputs.logits, outputs.lengths, samples)}
        if self.teach_conv:
            terms['loss_conv_ssd'] = self._term(outputs.conv_logits, outputs.lengths, samples)
        return terms

    def _term(self, batch: Tensor, lengths: Tensor, samples: Sequence[SignDataSample]) -> Tensor:
        total = batch.new_zeros(())
        for logits, steps, sample in zip(batch, lengths.tolist(), samples, strict=True):
            if 'teacher_logits' in sample:
                teacher = _aligned(sample.teacher_logits.to(logits), steps)
                total = total + softened_divergence(teacher, logits[:steps], self.temperature)
        return self.weight * total / len(samples)


def _aligned(logits: Tensor, steps: int) -> Tensor:
    """Resample S×C logits to ``steps`` that span the same time."""
    if len(logits) == steps:
        return logits
    return nn.functional.interpolate(logits.T[None], steps, mode='linear')[0].T


@MODELS.register_module()
class VisualAlignmentLoss(nn.Module):
    """The Visual Alignment Constraint (Min et al., ICCV 2021).

    Distils the sequence model's logits into the 1D CNN's, without the blank, over all real steps.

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
