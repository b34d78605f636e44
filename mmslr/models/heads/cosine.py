"""Cosine classifiers: a trained one, and one that holds the examples of enrolled signs."""

from typing import Any

import torch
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
        average_clips, options: As in MMAction2's ``BaseHead``, such as ``label_smooth_eps``.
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


@MODELS.register_module()
class PrototypeHead(BaseHead):
    """Scores a sign by the cosines with the mean of its examples, and with the nearest of them.

    Nothing in it is trained: ``mmslr enroll`` writes its config and its weights.

    Args:
        num_classes: Leave it as ``None`` in a config, and it comes from the checkpoint.
        in_channels: The feature's width, which the recognizer supplies.
        examples: The number of examples over all signs.
        most: The largest number of examples of one sign.
        scale: The logit of a cosine of 1.
    """

    whitening: Tensor  # D×D
    means: Tensor  # C×D
    examples: Tensor  # N×D
    rows: Tensor  # C×most: each sign's rows of `examples`, repeated to fill the width
    penalties: Tensor  # C

    def __init__(
        self, num_classes: int, in_channels: int, examples: int, most: int, scale: float
    ) -> None:
        super().__init__(num_classes, in_channels, average_clips='prob')
        self.scale = scale
        self.register_buffer('whitening', torch.eye(in_channels))
        self.register_buffer('means', torch.zeros(num_classes, in_channels))
        self.register_buffer('examples', torch.zeros(examples, in_channels))
        self.register_buffer('rows', torch.zeros(num_classes, most, dtype=torch.long))
        self.register_buffer('penalties', torch.zeros(num_classes))

    def forward(self, x: Tensor, **_: Any) -> Tensor:
        """From B×D features to B×C logits."""
        directions = F.normalize(x @ self.whitening, dim=1)
        with_mean = directions @ self.means.T
        with_nearest = (directions @ self.examples.T)[:, self.rows].amax(dim=2)
        return self.scale * ((with_mean + with_nearest) / 2 - self.penalties)
