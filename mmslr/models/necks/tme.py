"""Temporal Motion Relational Enhancement."""

from functools import partial
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from mmslr.models.packing import continues_clip
from mmslr.models.recomputing import recomputed
from mmslr.safety import InputError


@MODELS.register_module()
class TMENeck(BaseModule):
    """A graph convolution over the best matches between neighbouring frames (equations 12–18).

    The graph has two-way edges and self-loops, and is normalised symmetrically by weighted degree.
    Edges only join neighbouring frames, so it is held as one dense block per pair of them.

    Args:
        in_channels: The width of the stage before it, which the recognizer supplies.
        top_k: How many matches each token keeps in the next frame.
        key_channels: The width of queries and keys.
        alpha: Where the residual's weight starts.
        weighted_edges: Weight the kept edges by the softmax of their scores. As the paper writes
            it (``False``), scores only select edges, so Wq and Wk cannot learn and are frozen.
        with_cp: Keep only the input, and compute the graph again in the backward pass.
        matching: The paper's ``'product'`` has a Wq and a Wk, which start unrelated. ``'cosine'``
            has one projection for both and scores by √d times the cosine, so that from the first
            step a token's best match is its own copy.
        activation: End the graph convolution with a ReLU. Without it, the pooling that follows
            the last stage averages the matches away.
    """

    default_stages = (3, 4)
    # One frame through the edges, and one more through the degrees of their ends.
    reach = 2

    def __init__(
        self,
        in_channels: int,
        top_k: int = 4,
        key_channels: int = 64,
        alpha: float = 0.0,
        weighted_edges: bool = True,
        with_cp: bool = False,
        matching: str = 'product',
        activation: bool = False,
    ) -> None:
        super().__init__()
        if matching not in ('product', 'cosine'):
            raise InputError(f"TMENeck's matching is 'product' or 'cosine', not {matching!r}.")
        self.activation = activation
        self.top_k = top_k
        self.weighted_edges = weighted_edges
        self.with_cp = with_cp
        project = partial(nn.Linear, in_channels, key_channels, bias=False)
        self.query = project().requires_grad_(weighted_edges)
        self.key = project().requires_grad_(weighted_edges) if matching == 'product' else None
        self.graph_conv = nn.Linear(in_channels, in_channels, bias=False)
        self.alpha = nn.Parameter(torch.tensor(float(alpha)))

    def forward(self, x: Tensor, lengths: Tensor | None = None, **_: Any) -> Any:
        """Enhance N×C×H×W packed frames.

        As the neck of MMAction2's ``Recognizer3D`` it takes B×C×T×H×W with no ``lengths``, and
        also returns its auxiliary losses, which are none.
        """
        enhance = partial(recomputed, self, self._enhance) if self.with_cp else self._enhance
        if lengths is not None:
            return enhance(x, lengths)
        clips, _channels, frames = x.shape[:3]
        packed = enhance(x.transpose(1, 2).flatten(0, 1), torch.full((clips,), frames))
        return packed.unflatten(0, (clips, frames)).transpose(1, 2), {}

    def _enhance(self, x: Tensor, lengths: Tensor) -> Tensor:
        if x.ndim != 4:
            raise InputError('TMENeck needs feature maps. Place it after a stage of a ResNet.')
        maps = x.permute(0, 2, 3, 1)
        tokens = maps.flatten(1, 2)
        edges = self._edges(tokens) * continues_clip(lengths).to(x)[:, None, None]
        to_next = edges.sum(dim=2)
        to_previous = _from_previous(edges.sum(dim=1, keepdim=True))[:, 0]
        degree = 1 + to_next + to_previous
        scale = degree.rsqrt()[..., None].to(x.dtype)
        sent = scale * self.graph_conv(tokens)
        received = sent + edges @ _from_next(sent)
        received = received + _from_previous(edges.transpose(1, 2) @ sent)
        if self.activation:
            received = received.relu()
        return x + (self.alpha * scale * received).view(maps.shape).permute(0, 3, 1, 2)

    def _edges(self, tokens: Tensor) -> Tensor:
        """N×HW×HW weights from each frame's tokens to those of the next (equations 13–15)."""
        queries, width = self.query(tokens), self.query.out_features
        if self.key is None:
            queries = keys = normalize(queries, dim=2) * width**0.5
        else:
            keys = self.key(tokens)
        scores = queries @ _from_next(keys).transpose(1, 2)
        kept, targets = scores.topk(min(self.top_k, int(tokens.shape[1])), dim=2)
        if self.weighted_edges:
            weights = (kept / width**0.5).softmax(dim=2).to(scores.dtype)
        else:
            weights = torch.ones_like(kept)
        return torch.zeros_like(scores).scatter(2, targets, weights)


def _from_next(x: Tensor) -> Tensor:
    return pad(x[1:], (0, 0, 0, 0, 0, 1))


def _from_previous(x: Tensor) -> Tensor:
    return pad(x[:-1], (0, 0, 0, 0, 1, 0))
