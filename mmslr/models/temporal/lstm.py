"""The sequence model."""

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence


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
