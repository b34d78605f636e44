"""The local Transformer of C2SLR (Zuo and Mak, CVPR 2022), whose attention favours near steps."""

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmslr.models.packing import map_clips, pack_rows, unpack_rows
from mmslr.safety import InputError

# Steps further apart than this share one relative position.
_FURTHEST = 16


@MODELS.register_module()
class LocalTransformer(BaseModule):
    """A sequence model whose layers each have a depthwise convolution and local attention.

    Step i gives step j the score qᵢ·(kⱼ + aⱼ₋ᵢ)/√d − (j − i)²/2σ², and takes the value vⱼ + bⱼ₋ᵢ.
    The vectors a and b are learnt, and σ is half of ``window``.

    Args:
        in_channels: The width of its input and output, which the recognizer supplies.
        num_layers: How many layers are stacked.
        num_heads: How many maps of attention a layer has.
        hidden_channels: The width inside a feed-forward block.
        window: The paper's D, in steps: about the length of a sign.
        query_context: Pass the queries through a depthwise convolution too.
        dropout: The share that is dropped of the input, of the attention and in each block.
    """

    def __init__(
        self,
        in_channels: int,
        num_layers: int = 2,
        num_heads: int = 8,
        hidden_channels: int = 2048,
        window: float = 6.3,
        query_context: bool = True,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        check_heads(in_channels, num_heads, 'LocalTransformer')
        if window <= 0:
            raise InputError(f'The window of LocalTransformer is above 0, not {window}.')
        self.out_channels = in_channels
        self.layers = nn.Sequential(nn.Dropout(dropout))
        for _ in range(num_layers):
            self.layers.append(ConvBlock(in_channels, dropout))
            self.layers.append(
                _LocalAttention(in_channels, num_heads, window, query_context, dropout)
            )
            self.layers.append(_FeedForward(in_channels, hidden_channels, dropout))
        self.layers.append(nn.LayerNorm(in_channels, eps=1e-6))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """From B×S×D with B ``lengths`` to B×S×D."""
        return unpack_rows(map_clips(self.layers, pack_rows(x, lengths), lengths), lengths)


def check_heads(channels: int, num_heads: int, owner: str) -> None:
    if channels % num_heads:
        raise InputError(
            f'{owner} cannot share {channels} channels among {num_heads} heads. Set its num_heads.'
        )


class ConvBlock(nn.Module):
    """Adds a depthwise convolution through time to one clip's S×D steps."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        self.conv = _Depthwise(channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.conv(self.norm(x)).relu())


class _Depthwise(nn.Conv1d):
    """Convolves each channel of S×D over five steps."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 5, padding=2, groups=channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.T[None])[0].T


class _LocalAttention(nn.Module):
    def __init__(
        self, channels: int, num_heads: int, window: float, query_context: bool, dropout: float
    ) -> None:
        super().__init__()
        self.num_heads, self.head_channels = num_heads, channels // num_heads
        self.sigma = window / 2
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        self.query, self.key, self.value, self.merge = (
            nn.Linear(channels, channels) for _ in range(4)
        )
        self.query_context = _Depthwise(channels) if query_context else nn.Identity()
        self.relative_keys = nn.Embedding(2 * _FURTHEST + 1, self.head_channels)
        self.relative_values = nn.Embedding(2 * _FURTHEST + 1, self.head_channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        """From and to S×D. In the sums, i is a query's step, j a key's, and h a head."""
        normalized, by_head = self.norm(x), (-1, self.num_heads, self.head_channels)
        queries = self.query_context(self.query(normalized)).reshape(by_head)
        keys, values = self.key(normalized).view(by_head), self.value(normalized).view(by_head)

        steps = torch.arange(x.shape[0], device=x.device)
        distances = steps[None] - steps[:, None]
        relative = distances.clamp(-_FURTHEST, _FURTHEST) + _FURTHEST

        scores = torch.einsum('ihc,jhc->hij', queries, keys)
        scores = scores + torch.einsum('ihc,ijc->hij', queries, self.relative_keys(relative))
        gaussian = (distances.to(x.dtype) / self.sigma).square() / 2
        attention = self.dropout((scores / self.head_channels**0.5 - gaussian).softmax(dim=2))

        taken = torch.einsum('hij,jhc->ihc', attention, values)
        taken = taken + torch.einsum('hij,ijc->ihc', attention, self.relative_values(relative))
        return x + self.dropout(self.merge(taken.flatten(1)))


class _FeedForward(nn.Module):
    def __init__(self, channels: int, hidden_channels: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        self.expand = nn.Linear(channels, hidden_channels)
        self.reduce = nn.Linear(hidden_channels, channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.dropout(self.expand(self.norm(x)).relu())
        return x + self.dropout(self.reduce(hidden))
