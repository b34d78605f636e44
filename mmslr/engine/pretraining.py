"""Teaching the sign encoder that two performances of a generated sign are the same sign."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmslr.datasets.transforms.sign_description import describe_sign
from mmslr.datasets.transforms.signs import FRAMES
from mmslr.generated.endless import draw_clips
from mmslr.safety import InputError
from mmslr.structures.data_sample import PackedClips

_WARM_UP = 0.03  # of the steps


@dataclass(frozen=True)
class Pretraining:
    """A config's ``pretraining``.

    Attributes:
        steps: Each has ``signs`` new signs, performed twice, and ``idle`` clips with no sign.
        lr, weight_decay: AdamW's. The rate rises briefly, and falls along a cosine.
        scale: The logit of a cosine of 1.
        seed: It and a step's number decide that step's clips.
    """

    steps: int
    signs: int
    idle: int
    lr: float
    weight_decay: float
    scale: float
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps < 1 or self.signs < 2 or self.idle < 0 or self.idle == 1 or self.seed < 0:
            raise InputError(
                'Pretraining needs 1 step or more, 2 signs or more, 0 or at least 2 idle clips, '
                'and a seed that is not negative.'
            )

    def optimizer(self, model: Any) -> torch.optim.Optimizer:
        weights = model.backbone.parameters()
        return torch.optim.AdamW(weights, self.lr, (0.9, 0.98), weight_decay=self.weight_decay)

    def train(
        self, model: Any, optimizer: torch.optim.Optimizer, first_step: int, amp: bool
    ) -> Iterator[float]:
        """Take the remaining steps, and yield the loss of each."""
        device = next(model.parameters()).device
        for step in range(first_step, self.steps):
            for group in optimizer.param_groups:
                group['lr'] = self._rate_at(step)
            clips, signs = self._draw(step)
            with torch.autocast(device.type, torch.bfloat16, amp):
                vectors = model.embed(PackedClips(clips.flatten(0, 1).to(device), _lengths(clips)))
            loss = contrastive_loss(vectors.float(), signs.to(device), self.scale)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.backbone.parameters(), 5.0)
            optimizer.step()
            yield loss.item()

    def _rate_at(self, step: int) -> float:
        done = (step + 0.5) / self.steps
        return self.lr * min(done / _WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2

    def _draw(self, step: int) -> tuple[Tensor, Tensor]:
        """B described clips, and the sign of each. Doing nothing counts as one more sign."""
        filmed = draw_clips(np.random.default_rng([self.seed, step]), self.signs, idle=self.idle)
        clips = np.stack([describe_sign(*clip, FRAMES) for clip in zip(*filmed, strict=True)])
        signs = np.r_[np.tile(np.arange(self.signs), 2), np.full(self.idle, self.signs)]
        return torch.from_numpy(clips), torch.from_numpy(signs)


def contrastive_loss(vectors: Tensor, signs: Tensor, scale: float) -> Tensor:
    """How unlikely each of B unit vectors is to pick, among all the others, one of its own sign."""
    logits = (scale * vectors @ vectors.T).fill_diagonal_(-math.inf)
    of_own_sign = logits.masked_fill(signs[:, None] != signs, -math.inf)
    return (logits.logsumexp(dim=1) - of_own_sign.logsumexp(dim=1)).mean()


def _lengths(clips: Tensor) -> Tensor:
    return torch.full((len(clips),), clips.shape[1])
