"""What stands in the sequence model's place when there is none."""

from mmaction.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class NoSequenceModel(nn.Module):
    """Leaves each step to the 1D CNN alone, and the order of the glosses to a language model.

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
