"""The network that is pretrained on generated sentences."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from mmslr.models.backbones import landmark_features
from mmslr.models.backbones.base import KeypointBackbone
from mmslr.models.packing import length_mask
from mmslr.safety import InputError
from mmslr.structures.sign_landmarks import BETWEEN, JOINTS

# A block sees so many earlier and later frames. Each later one delays a live gloss.
_PAST, _AHEAD = 5, 1
_GATES = 8


@MODELS.register_module()
class LandmarkEncoder(KeypointBackbone):
    """Gives each frame a vector, so that the sum over a sign's frames is the sign's vector.

    It reads the landmarks of ``SelectLandmarks``. The two hands go through the same weights and
    are added at the end, so it makes no difference which hand signs.

    Args:
        channels: The width of each hand's blocks, a multiple of 8.
        blocks: Their number.
        out_channels: The width of a vector.
        dropout: The share of the hands for which each block is skipped in training.
        pretrained: A checkpoint to start from. ``mmslr://sign_encoder`` is the shipped one.

    Attributes:
        reach, ahead: How many earlier and how many later frames can change a frame's output.
    """

    def __init__(
        self,
        channels: int = 128,
        blocks: int = 4,
        out_channels: int = 256,
        dropout: float = 0.0,
        pretrained: str | None = None,
    ) -> None:
        super().__init__(pretrained)
        if channels % _GATES:
            raise InputError(f'LandmarkEncoder takes channels in steps of 8, not {channels}.')
        self.stage_channels = (out_channels,)
        self.reach = landmark_features.PAST + blocks * _PAST
        self.ahead = landmark_features.AHEAD + blocks * _AHEAD
        self.hand = nn.Sequential(
            nn.Linear(landmark_features.FEATURES, 2 * channels),
            nn.ReLU(),
            nn.Linear(2 * channels, channels),
        )
        self.blocks = nn.ModuleList(_Block(channels, dropout) for _ in range(blocks))
        self.norm = nn.LayerNorm(channels)
        self.values = nn.Linear(channels, 3 * channels)
        self.gates = nn.Linear(channels, _GATES)
        self.out = nn.Linear(3 * channels, out_channels, bias=False)
        self.tags = nn.Linear(3 * channels, 3)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        """From N×49×4 to N×D."""
        if not torch.jit.is_tracing() and x.shape[1:] != (len(JOINTS), 4):
            raise InputError(
                'LandmarkEncoder reads what SelectLandmarks gives. Put that before PackSignInputs.'
            )
        # One clip needs no padding, which would fix its length in an exported graph.
        if len(lengths) == 1:
            return self.describe(x[None])[0][0]
        clips = pad_sequence(list(x.split(lengths.tolist())), batch_first=True)
        real = length_mask(lengths, clips.shape[1]).to(x.device)
        return self.describe(clips, real)[0][real]

    def describe(self, landmarks: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """As ``read``, with log-probabilities, and each vector weighed by its being in a sign."""
        vectors, logits = self.read(landmarks, real)
        tags = logits.log_softmax(dim=2)
        return vectors * (1 - tags[..., BETWEEN, None].exp()), tags

    def read(self, landmarks: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The B×T×D vectors of B×T×49×4 landmarks, and the B×T×3 logits of each frame's tag.

        ``real`` is B×T, and false where a clip is padded.
        """
        # Pixels lose their detail in half precision.
        with torch.autocast(landmarks.device.type, enabled=False):
            features = landmark_features.describe_hands(landmarks.float())
        x = self.hand(features.transpose(1, 2))
        for block in self.blocks:
            x = block(x, real)
        x = self.norm(x)
        values = F.relu(self.values(x))
        # The gates shut out an idle hand, a transition and the rest of a long hold.
        gates = self.gates(x).sigmoid()[..., None]
        gated = (values.reshape(*x.shape[:3], _GATES, -1) * gates).flatten(3)
        return self.out(gated.sum(dim=1)), self.tags(values.sum(dim=1))


class _Block(nn.Module):
    """Each frame of a hand with its neighbours and the other hand, through an MLP."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.shared = channels // 4
        self.norm = nn.LayerNorm(channels)
        self.along_time = nn.Conv2d(channels, channels, (1, _PAST + 1 + _AHEAD), groups=channels)
        self.widen = nn.Linear(channels + self.shared, 2 * channels)
        self.narrow = nn.Linear(2 * channels, channels)
        self.dropout = nn.Dropout2d(dropout)
        # At first a frame sees mostly itself.
        with torch.no_grad():
            self.along_time.weight[..., _PAST] += 1

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        """B×2×T×C."""
        y = self.norm(x)
        if real is not None:
            y = y * real[:, None, :, None]
        # As a picture two rows high, with its channels last, it needs no copy.
        y = self.along_time(F.pad(y, (0, 0, _PAST, _AHEAD)).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        y = torch.cat([y, y[..., : self.shared].flip(1)], dim=3)
        return x + self.dropout(self.narrow(F.relu(self.widen(y))))
