"""A classifier that compares directions."""

from typing import Any

from mmaction.models import BaseHead
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F


@MODELS.register_module()
class CosineHead(BaseHead):
    """A logit is ``scale`` times the cosine between a clip's feature and a class's.

    Args:
        num_classes: Leave it as ``None`` in a config, and it comes from the training data.
        in_channels: The feature's width, which the recognizer supplies.
        scale: The largest logit.
        dropout_ratio: The share of the feature that is dropped in training.
        average_clips, options: Those of MMAction2's ``BaseHead``, such as ``label_smooth_eps``.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int,
        scale: float = 32.0,
        dropout_ratio: float = 0.0,
        average_clips: str = 'prob',
        **options: Any,
    ) -> None:
        super().__init__(num_classes, in_channels, average_clips=average_clips, **options)
        self.scale = scale
        self.dropout = nn.Dropout(dropout_ratio)
        self.classes = nn.Linear(in_channels, num_classes, bias=False)

    def forward(self, x: Tensor, **_: Any) -> Tensor:
        """From B×D features to B×C logits."""
        directions = F.normalize(self.dropout(x), dim=1)
        return self.scale * F.linear(directions, F.normalize(self.classes.weight, dim=1))
