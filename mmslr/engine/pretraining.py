"""Pretraining the sign encoder to find generated signs in a sentence, and to match them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mmslr.engine.optimizers import Muon
from mmslr.generated.endless import Style, draw_signs, film, sign_sentences
from mmslr.recognition.steps.landmarks import order_hands
from mmslr.safety import InputError

_WARM_UP = 0.02  # of the steps
# The chance that a clip has a body, in each step of a cycle. Within most steps all clips are alike,
# so that a sign's place on the body counts wherever it is known.
_BODY_CYCLE = (1, 0, 1, 1, 0, 1, 0.5)


class _Clips(NamedTuple):
    landmarks: Tensor  # B×T×49×4
    tags: Tensor  # B×T
    spans: Tensor  # B×N×T


@dataclass(frozen=True)
class Pretraining:
    """A config's ``pretraining``.

    Attributes:
        steps: Each performs its new signs twice, and has ``fidgets`` movements that are no sign.
        styles: For each ``Style``, its fields, its ``clips`` in a step, and the least and the most
            ``frames`` of those.
        lr, weight_decay: Muon's. The rate rises briefly, and then falls linearly.
        scale: The logit of a cosine of 1.
        seed: With a step's number, it decides that step's clips.
    """

    steps: int
    styles: Sequence[Mapping[str, Any]]
    fidgets: int
    lr: float
    weight_decay: float
    scale: float
    seed: int = 0

    def __post_init__(self) -> None:
        performed = self._spans_per_step - self.fidgets
        if self.steps < 1 or self.seed < 0 or self.fidgets < 2 or performed < 4 or performed % 2:
            raise InputError(
                'Pretraining needs 1 step or more, a seed that is not negative, 2 fidgets or more, '
                'and styles that leave room for an even number of signs, 4 or more.'
            )

    @property
    def _spans_per_step(self) -> int:
        return sum(style['clips'] * style['signs'] for style in self.styles)

    def optimizer(self, model: Any) -> torch.optim.Optimizer:
        return Muon(model.backbone.parameters(), self.lr, self.weight_decay)

    def train(
        self, model: Any, optimizer: torch.optim.Optimizer, first_step: int, amp: bool
    ) -> Iterator[float]:
        """Take the remaining steps, and yield the loss of each."""
        device = next(model.parameters()).device
        for step in range(first_step, self.steps):
            for group in optimizer.param_groups:
                group['lr'] = self._rate_at(step)
            batches, signs = self._draw(step)
            sums, tag_losses = [], []
            for clips in batches:
                landmarks, tags, spans = (tensor.to(device) for tensor in clips)
                with torch.autocast(device.type, torch.bfloat16, amp):
                    vectors, logits = model.backbone.read(landmarks)
                sums.append((spans.float() @ vectors.float()).flatten(0, 1))
                tag_losses.append(
                    F.cross_entropy(logits.float().mT, tags, reduction='none').ravel()
                )
            loss = contrastive_loss(F.normalize(torch.cat(sums)), signs.to(device), self.scale)
            loss = loss + torch.cat(tag_losses).mean()
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.backbone.parameters(), 5.0)
            optimizer.step()
            yield loss.item()

    def _rate_at(self, step: int) -> float:
        done = (step + 0.5) / self.steps
        return self.lr * min(done / _WARM_UP, 1) * (1 - done)

    def _draw(self, step: int) -> tuple[list[_Clips], Tensor]:
        """Some clips of each style, and the sign of each span. All fidgets count as one sign."""
        rng = np.random.default_rng([self.seed, step])
        count = (self._spans_per_step - self.fidgets) // 2
        signs = draw_signs(rng, count)
        labels = rng.permutation(np.r_[np.tile(np.arange(count), 2), [count] * self.fidgets])
        is_fidget = labels == count
        shown = np.where(is_fidget, rng.integers(count, size=len(labels)), labels)

        batches, first = [], 0
        for entry in self.styles:
            style = Style(*(entry[name] for name in Style._fields))
            rows = slice(first, first + entry['clips'] * style.signs)
            least, most = entry['frames']
            frames = int(rng.integers(least, most, endpoint=True))
            signed = sign_sentences(rng, signs.take(shown[rows]), is_fidget[rows], style, frames)
            has_body = rng.random(entry['clips']) < _BODY_CYCLE[step % len(_BODY_CYCLE)]
            landmarks = film(rng, signed.poses, has_body)
            for clip in np.flatnonzero(~has_body):
                order_hands(landmarks[clip])
            batches.append(_Clips(*map(torch.from_numpy, (landmarks, signed.tags, signed.spans))))
            first = rows.stop
        return batches, torch.from_numpy(labels)


def contrastive_loss(vectors: Tensor, signs: Tensor, scale: float) -> Tensor:
    """The supervised contrastive loss of B unit vectors. Those of one sign are positives."""
    logits = (scale * vectors @ vectors.T).fill_diagonal_(-math.inf)
    of_own_sign = logits.masked_fill(signs[:, None] != signs, -math.inf)
    return (logits.logsumexp(dim=1) - of_own_sign.logsumexp(dim=1)).mean()
