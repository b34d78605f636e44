"""From frames to steps: the 1D CNN and the sequence model."""

from collections.abc import Sequence

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from mmslr.models.layers import ConvBranch
from mmslr.models.packing import length_mask, pack_rows, unpack_rows
from mmslr.safety import InputError
from mmslr.structures import StepMap


@MODELS.register_module()
class TemporalConv(BaseModule):
    """Convolution, BatchNorm, ReLU and max pooling, once for each of ``pools`` (equation 7).

    It does not pad: its input carries the margin that ``step_map`` states.

    Args:
        in_channels: The width of a frame's feature, which the recognizer supplies.
        channels: The width of each convolution.
        kernel_size: In frames, and later in pooled ones; odd.
        pools: The size of each pooling. Their product is the frames of one step.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 1024,
        kernel_size: int = 5,
        pools: Sequence[int] = (2, 2),
    ) -> None:
        super().__init__()
        if kernel_size % 2 == 0:
            raise InputError(f'TemporalConv needs an odd kernel_size, not {kernel_size}.')
        self.out_channels = channels
        self.kernel_size = kernel_size
        self.pools = tuple(pools)
        widths = [in_channels] + [channels] * (len(pools) - 1)
        self.convs = nn.ModuleList(nn.Conv1d(width, channels, kernel_size) for width in widths)
        self.norms = nn.ModuleList(nn.BatchNorm1d(channels) for _ in pools)
        stride, margin = 1, 0
        for pool in pools:
            stride, margin = stride * pool, margin + stride * (kernel_size // 2)
        self.step_map = StepMap(stride, margin)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From B×L×D features with B ``lengths`` to B×S×D and the steps of each clip."""
        x = x.transpose(1, 2)
        for layer, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            x, lengths = conv(x), lengths - (self.kernel_size - 1)
            x = _normalize_real_steps(norm, x, lengths) if self.training else norm(x)
            x, lengths = self.pool(layer, x.relu(), lengths), lengths // self.pools[layer]
        return x.transpose(1, 2), lengths

    def pool(self, layer: int, x: Tensor, lengths: Tensor) -> Tensor:
        """Pool B×D×L with B ``lengths`` after one of the convolutions, counted from 0."""
        return nn.functional.max_pool1d(x, self.pools[layer])


def _normalize_real_steps(norm: nn.Module, x: Tensor, lengths: Tensor) -> Tensor:
    """BatchNorm of B×D×L whose statistics leave out the batch's padding."""
    steps = x.transpose(1, 2)
    real = length_mask(lengths, steps.shape[1]).nonzero(as_tuple=True)
    normalized = norm(steps[real])
    return torch.zeros_like(steps).index_put(real, normalized.to(x.dtype)).transpose(1, 2)


@MODELS.register_module()
class NoTemporalConv(nn.Module):
    """Leaves out the 1D CNN, as MMTLB and C2SLR do. A step is the feature of its first frame.

    Args:
        in_channels: The width of a frame's feature, which the recognizer supplies.
        stride: The frames of one step. Above 1, the backbone must have joined them already.
    """

    def __init__(self, in_channels: int, stride: int = 1) -> None:
        super().__init__()
        if not (isinstance(stride, int) and stride > 0):
            raise InputError(f'NoTemporalConv needs a whole stride above 0, not {stride!r}.')
        self.out_channels = in_channels
        self.step_map = StepMap(stride, margin=0)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From B×L×D features with B ``lengths`` to B×S×D and the steps of each clip."""
        return x[:, :: self.step_map.stride], self.step_map.steps(lengths)


@MODELS.register_module()
class BiLSTM(BaseModule):
    """The BiLSTM of equation 7. Its two directions together are as wide as its input.

    Args:
        in_channels: The width of its input, which the recognizer supplies.
        num_layers: How many layers are stacked.
        dropout: The share that is dropped between them.
    """

    def __init__(self, in_channels: int, num_layers: int = 2, dropout: float = 0.3) -> None:
        super().__init__()
        self.out_channels = in_channels // 2 * 2
        self.rnn = nn.LSTM(
            in_channels,
            in_channels // 2,
            num_layers,
            batch_first=True,
            dropout=dropout if num_layers > 1 else 0.0,
            bidirectional=True,
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """From B×S×D with B ``lengths`` to B×S×D."""
        # oneDNN has no bfloat16 LSTM on many CPUs, and this part is cheap beside the backbone.
        with torch.autocast('cpu', enabled=False):
            x = x if x.is_cuda else x.to(next(self.rnn.parameters()).dtype)
            if len(lengths) == 1:
                return self.rnn(x)[0]
            if not x.is_cuda:
                # A CPU runs whole sequences through a fused kernel, and packed ones step by step.
                clips = [self.rnn(row[None, :n])[0][0] for row, n in zip(x, lengths, strict=True)]
                return pad_sequence(clips, batch_first=True)
            packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            return pad_packed_sequence(self.rnn(packed)[0], True, total_length=x.shape[1])[0]


@MODELS.register_module()
class ConvSequenceModel(BaseModule):
    """The head network of MMTLB (Chen et al., CVPR 2022), in place of the BiLSTM.

    It projects each step, adds its position, and applies a residual pair of convolutions.

    Args:
        in_channels: The width of its input, which the recognizer supplies.
        channels: The width of its output.
        hidden_channels: The width between the two convolutions.
        dropout: The share that is dropped before, between and after them.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 512,
        hidden_channels: int = 2048,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.out_channels = channels
        self.branch = ConvBranch(in_channels, channels, hidden_channels, dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """From B×S×D with B ``lengths`` to B×S×``channels``."""
        return unpack_rows(self.branch(pack_rows(x, lengths), lengths), lengths)


@MODELS.register_module()
class NoSequenceModel(nn.Module):
    """Replaces the BiLSTM with dropout alone, which leaves gloss order to a language model.

    On a small corpus a BiLSTM learns the sentences by heart, and a language model then adds little.

    Args:
        in_channels: The width of its input, which the recognizer supplies.
        dropout: The share of the features that is dropped in training.
    """

    def __init__(self, in_channels: int, dropout: float = 0.3) -> None:
        super().__init__()
        self.out_channels = in_channels
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """From B×S×D with B ``lengths`` to B×S×D."""
        return self.dropout(x)
