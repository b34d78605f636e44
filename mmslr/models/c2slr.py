"""The two consistency constraints of C2SLR (Zuo and Mak, CVPR 2022)."""

from collections.abc import Sequence

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from mmslr.models.features import Features
from mmslr.models.heads import CTCOutputs
from mmslr.models.layers import sinusoids
from mmslr.models.local_transformer import ConvBlock, check_heads
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample


@MODELS.register_module()
class SpatialAttentionNeck(nn.Module):
    """Multiplies each frame's maps by a mask of where to look.

    The mask is a 7×7 convolution of two maps: the greatest of the channels, and their weighted
    mean. A channel's weight is the softmax of its mean over the frame.
    """

    reach = 0

    def __init__(self) -> None:
        super().__init__()
        conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.mask = nn.Sequential(conv, nn.BatchNorm2d(1), nn.Sigmoid())

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Weigh N×C×H×W packed frames."""
        if x.ndim != 4:
            raise InputError('SpatialAttentionNeck needs feature maps. Place it in a CNN.')
        weights = x.mean(dim=(2, 3), keepdim=True).softmax(dim=1)
        summaries = torch.stack([x.amax(dim=1), (weights * x).sum(dim=1)], dim=1)
        return x * self.mask(summaries)


@MODELS.register_module()
class SpatialConsistencyLoss(nn.Module):
    """Spatial Attention Consistency: the mean squared error of a mask against a heatmap.

    The heatmap is the greatest of three Gaussians, at the face and at each hand. A point that was
    not found has none, and a frame with no point counts as zero in the mean.

    Args:
        stage: The backbone's stage that the ``SpatialAttentionNeck`` follows.
        weight: Its weight beside the CTC loss.
        sharpness: The paper's γ. A Gaussian's deviation is the mask's size divided by it.
    """

    def __init__(self, stage: int, weight: float = 1.0, sharpness: float = 14.0) -> None:
        super().__init__()
        self.stage = stage
        self.weight = weight
        self.sharpness = sharpness

    def forward(
        self, outputs: CTCOutputs, samples: Sequence[SignDataSample], features: Features
    ) -> dict[str, Tensor]:
        if not all('face_and_hands' in sample for sample in samples):
            raise InputError(
                'SpatialConsistencyLoss needs the face and hands of each clip. Train with '
                'FindFaceAndHands and PackWithFaceAndHands, as peers/c2slr does, and set '
                'default_hooks.join_clips=None.'
            )
        masks = features.neck(self.stage, 'SpatialAttentionNeck.mask')[:, 0]
        points = torch.cat([sample.face_and_hands for sample in samples]).to(masks)
        x, y, found = points.unbind(dim=2)
        height, width = masks.shape[1:]
        spots = self._bells(y, height)[..., :, None] * self._bells(x, width)[..., None, :]
        heatmaps = (spots * found[..., None, None]).amax(dim=1)
        errors = (masks - heatmaps).square().mean(dim=(1, 2)) * found.amax(dim=1)
        return {'loss_spatial': self.weight * errors.mean()}

    def _bells(self, centres: Tensor, size: int) -> Tensor:
        """N×K×size Gaussians along one axis, from N×K centres that are shares of it."""
        distances = torch.arange(size).to(centres) - centres[..., None] * (size - 1)
        return (-(distances * self.sharpness / size).square() / 2).exp()


@MODELS.register_module()
class SentenceConsistencyLoss(nn.Module):
    """Sentence Embedding Consistency: a triplet loss on the cosine distances of whole clips.

    One Transformer layer embeds a clip's steps before and after the sequence model. The first
    embedding is the anchor, and passes on no gradient. The second is the positive, and that of
    another clip is the negative. So a batch of one clip learns nothing from this loss.

    Args:
        conv_channels, sequence_channels: The widths before and after the sequence model, which
            the recognizer supplies. They must be equal.
        num_heads, hidden_channels, dropout: As in ``LocalTransformer``.
        margin: How much further than the positive the negative should be.
        weight: Its weight beside the CTC loss.
    """

    def __init__(
        self,
        conv_channels: int,
        sequence_channels: int,
        num_heads: int = 8,
        hidden_channels: int = 2048,
        dropout: float = 0.1,
        margin: float = 2.0,
        weight: float = 1.0,
    ) -> None:
        super().__init__()
        if conv_channels != sequence_channels:
            raise InputError(
                'SentenceConsistencyLoss needs a temporal_model that keeps the width of its input, '
                f'and this one maps {conv_channels} to {sequence_channels}.'
            )
        check_heads(conv_channels, num_heads, 'SentenceConsistencyLoss')
        self.margin = margin
        self.weight = weight
        self.embed = _SentenceEmbedding(conv_channels, num_heads, hidden_channels, dropout)

    def forward(
        self, outputs: CTCOutputs, samples: Sequence[SignDataSample], features: Features
    ) -> dict[str, Tensor]:
        with torch.no_grad():
            anchors = self.embed(features.conv, features.lengths)
        positives = self.embed(features.sequence, features.lengths)
        near = 1 - cosine_similarity(anchors, positives)
        far = 1 - cosine_similarity(anchors, positives.roll(1, 0))
        return {'loss_sentence': self.weight * (near - far + self.margin).relu().mean()}


class _SentenceEmbedding(nn.Module):
    """From B×S×D to B×D: what a learnt token in front of each clip gathers by attention."""

    def __init__(self, channels: int, num_heads: int, hidden_channels: int, dropout: float) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.randn(1, channels))
        self.dropout = nn.Dropout(dropout)
        self.conv = ConvBlock(channels, dropout)
        self.layer = nn.TransformerEncoderLayer(
            channels, num_heads, hidden_channels, dropout, layer_norm_eps=1e-6, norm_first=True
        )
        self.norm = nn.LayerNorm(channels, eps=1e-6)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        clips = [row[:steps] for row, steps in zip(x, lengths.tolist(), strict=True)]
        return torch.stack([self._embed_clip(clip) for clip in clips])

    def _embed_clip(self, clip: Tensor) -> Tensor:
        x = torch.cat([self.token, clip])
        x = self.dropout(x + sinusoids(*x.shape).to(x))
        x = torch.cat([x[:1], self.conv(x[1:])])
        return self.norm(self.layer(x)[0])
