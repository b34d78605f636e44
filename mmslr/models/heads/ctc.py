"""Gloss logits, their losses and their decoding."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmslr.decoding.search import build_decoder
from mmslr.models.features import Features, reads_features
from mmslr.models.packing import length_mask
from mmslr.safety import InputError
from mmslr.structures import BLANK
from mmslr.structures.data_sample import SignDataSample


class CTCOutputs(NamedTuple):
    """Equation 9: B×S×C logits after the 1D CNN and after the sequence model; each clip's steps."""

    conv_logits: Tensor
    logits: Tensor
    lengths: Tensor


class _NormalizedLinear(nn.Linear):
    """A classifier whose class vectors have unit length, with no bias."""

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features, bias=False)
        nn.init.xavier_uniform_(self.weight, nn.init.calculate_gain('relu'))

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, nn.functional.normalize(self.weight, dim=1))


@MODELS.register_module()
class CTCHead(BaseModule):
    """The classifier (equation 8) and both CTC losses (equations 10–11).

    Args:
        num_classes: The glosses and the blank. The recognizer supplies this and both widths.
        in_channels, conv_channels: The widths of the sequence model and of the 1D CNN.
        share_classifier: Use one classifier for both.
        normalize_classifier: Give class vectors unit length, and no bias.
        conv_loss_weight: The weight of the 1D CNN's CTC loss.
        losses: Further losses. Each maps ``(CTCOutputs, data_samples)`` to a dict of terms, and
            those with "loss" in their name are summed. One with a third argument, ``features``,
            is also given the recognizer's ``Features``.
        decoder: How glosses are searched for. The default is a beam of 10.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int,
        conv_channels: int,
        share_classifier: bool = True,
        normalize_classifier: bool = True,
        conv_loss_weight: float = 1.0,
        losses: Sequence[Mapping[str, Any]] = (),
        decoder: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if share_classifier and in_channels != conv_channels:
            raise InputError(
                f'One classifier cannot serve the widths {conv_channels} and {in_channels}. '
                'Set model.head.share_classifier=False.'
            )
        linear = _NormalizedLinear if normalize_classifier else nn.Linear
        self.classifier = linear(in_channels, num_classes)
        self.conv_classifier = None if share_classifier else linear(conv_channels, num_classes)
        self.conv_loss_weight = conv_loss_weight
        self.losses = nn.ModuleList(MODELS.build(loss) for loss in losses)
        self.decoder = build_decoder(decoder)

    def forward(self, conv_features: Tensor, features: Tensor, lengths: Tensor) -> CTCOutputs:
        """Classify two B×S×D sequences. The logits are float32 whatever the precision before."""
        dtype = self.classifier.weight.dtype
        with torch.autocast(features.device.type, enabled=False):
            conv_logits = (self.conv_classifier or self.classifier)(conv_features.to(dtype))
            return CTCOutputs(conv_logits, self.classifier(features.to(dtype)), lengths)

    def loss(
        self,
        outputs: CTCOutputs,
        samples: Sequence[SignDataSample],
        features: Features | None = None,
    ) -> dict[str, Tensor]:
        with torch.autocast(outputs.logits.device.type, enabled=False):
            terms = self.own_losses(outputs, samples)
            for loss in self.losses:
                asked = {'features': features} if reads_features(loss) else {}
                for name, value in loss(outputs, samples, **asked).items():
                    terms[name] = terms[name] + value if name in terms else value
        return terms

    def own_losses(
        self, outputs: CTCOutputs, samples: Sequence[SignDataSample]
    ) -> dict[str, Tensor]:
        """The head's own loss terms, before those of ``losses`` are added."""
        labels = [sample.gt_label for sample in samples]
        conv_loss = ctc_loss(outputs.conv_logits, outputs.lengths, labels)
        return {
            'loss_conv_ctc': self.conv_loss_weight * conv_loss,
            'loss_ctc': ctc_loss(outputs.logits, outputs.lengths, labels),
        }

    def predict(self, outputs: CTCOutputs) -> list[list[int]]:
        """The classes that each clip is decoded to."""
        log_probs = outputs.logits.detach().log_softmax(dim=2).cpu()
        if not log_probs.isfinite().all():
            raise InputError('The model gives non-finite logits. Check its weights and its input.')
        clips = zip(log_probs.numpy(), outputs.lengths.tolist(), strict=True)
        return [self.decoder(clip[:steps]) for clip, steps in clips]


def ctc_loss(logits: Tensor, lengths: Tensor, labels: list[Tensor]) -> Tensor:
    """Summed within a clip and averaged over the batch. An impossible clip stays infinite."""
    log_probs = logits.log_softmax(dim=2).transpose(0, 1)
    if logits.is_cuda and torch.are_deterministic_algorithms_enabled():
        # CUDA's CTC has no deterministic backward pass.
        log_probs = log_probs.cpu()
    targets = torch.cat(labels).to(log_probs.device)
    sizes = torch.tensor([len(label) for label in labels])
    per_clip = nn.functional.ctc_loss(log_probs, targets, lengths, sizes, BLANK, reduction='none')
    return per_clip.mean().to(logits.device)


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
    """MSKA's head fusion and self-distillation: a classifier and a CTC loss for each branch.

    The mean of the branches' probabilities is decoded, and is distilled into each branch.

    Args:
        num_classes: The glosses and the blank. The recognizer supplies this and both widths.
        in_channels: The width of the sequence model, whose branches lie side by side.
        conv_channels: The width of the features before it, which are not classified.
        branches: The number of branches.
        distillation_weight: The weight of KL(mean ‖ branch), summed over steps and branches.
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
