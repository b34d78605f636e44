"""The plain baseline: CanonSLR written the usual way. It is for timing only.

Padded float32 batches pass through a stock ResNet, edge copies and all, and TME's graph is a list
of edges. The teacher runs on every side clip. Given mmslr's weights, it has the same logits and
loss.
"""

import math
from collections.abc import Sequence

import torch
import torchvision
from torch import Tensor, nn
from torch.nn.functional import ctc_loss, kl_div, linear, normalize
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

_EDGE_COPIES = 6


def pad_batch(clips: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """From T×H×W×3 uint8 clips to B×L×3×H×W, and each clip's steps."""
    steps = torch.tensor([math.ceil(len(clip) / 4) for clip in clips])
    frames = torch.arange(4 * int(steps.max()) + 2 * _EDGE_COPIES) - _EDGE_COPIES
    padded = torch.stack([clip[frames.clamp(0, len(clip) - 1)] for clip in clips])
    return padded.permute(0, 1, 4, 2, 3).contiguous().float() / 127.5 - 1, steps


class EdgeListTME(nn.Module):
    def __init__(self, channels: int, top_k: int = 4, key_channels: int = 64) -> None:
        super().__init__()
        self.top_k = top_k
        self.query = nn.Linear(channels, key_channels, bias=False)
        self.key = nn.Linear(channels, key_channels, bias=False)
        self.graph_conv = nn.Linear(channels, channels, bias=False)
        self.alpha = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        """Enhance B×L×C×H×W."""
        tokens = x.flatten(3).transpose(2, 3)
        nodes = torch.arange(tokens[..., 0].numel(), device=x.device).view(tokens.shape[:3])
        scores = self.query(tokens[:, :-1]) @ self.key(tokens[:, 1:]).transpose(2, 3)
        kept, matches = scores.topk(min(self.top_k, scores.shape[3]))
        forward = (kept / self.key.out_features**0.5).softmax(dim=3).flatten()
        here = nodes[:, :-1, :, None].expand_as(matches).flatten()
        there = (nodes[:, 1:, :1, None] + matches).flatten()
        sources = torch.cat([here, there, nodes.flatten()])
        targets = torch.cat([there, here, nodes.flatten()])
        weights = torch.cat([forward, forward, forward.new_ones(nodes.numel())])
        scale = weights.new_zeros(nodes.numel()).index_add(0, targets, weights).rsqrt()
        weights = scale[sources] * weights * scale[targets]
        sent = self.graph_conv(tokens).flatten(0, 2)
        messages = weights[:, None] * sent.index_select(0, sources)
        received = torch.zeros_like(sent).index_add(0, targets, messages)
        return x + self.alpha * received.view(tokens.shape).transpose(2, 3).reshape(x.shape)


class PlainRecognizer(nn.Module):
    def __init__(self, classes: int, with_tme: bool, width: int = 1024) -> None:
        super().__init__()
        self.resnet = torchvision.models.resnet18()
        del self.resnet.fc
        self.tme = nn.ModuleList([EdgeListTME(256), EdgeListTME(512)] if with_tme else [])
        self.conv = nn.Sequential()
        for channels in (512, width):
            conv, norm = nn.Conv1d(channels, width, 5), nn.BatchNorm1d(width)
            self.conv.extend([conv, norm, nn.ReLU(inplace=True), nn.MaxPool1d(2)])
        self.lstm = nn.LSTM(width, width // 2, 2, batch_first=True, dropout=0.3, bidirectional=True)
        self.classifier = nn.Parameter(torch.randn(classes, width))

    def forward(self, frames: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        """B×S×C logits after the 1D CNN and after the BiLSTM."""
        net, batch = self.resnet, frames.shape[:2]
        x = net.maxpool(net.relu(net.bn1(net.conv1(frames.flatten(0, 1)))))
        x = net.layer2(net.layer1(x))
        for index, layer in enumerate((net.layer3, net.layer4)):
            x = layer(x)
            if self.tme:
                x = self.tme[index](x.unflatten(0, batch)).flatten(0, 1)
        features = net.avgpool(x).view(*batch, -1)
        local = self.conv(features.transpose(1, 2)).transpose(1, 2)
        packed = pack_padded_sequence(local, steps, batch_first=True, enforce_sorted=False)
        context = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]
        classifier = normalize(self.classifier, dim=1)
        return linear(local, classifier), linear(context, classifier)


def plain_loss(
    heads: Sequence[Tensor], steps: Tensor, labels: Sequence[Tensor], teacher_logits: Tensor
) -> Tensor:
    """Both CTC losses, and SSD on the first clips of the batch, which the teacher has seen."""
    targets = torch.cat(list(labels)).to(teacher_logits.device)
    sizes = torch.tensor([len(label) for label in labels])
    terms = [
        ctc_loss(logits.log_softmax(dim=2).transpose(0, 1), targets, steps, sizes, reduction='sum')
        for logits in heads
    ]
    for student, teacher, count in zip(heads[1], teacher_logits, steps, strict=False):
        pair = (student[:count] / 8).log_softmax(dim=1), (teacher[:count] / 8).softmax(dim=1)
        terms.append(40 * 8**2 * kl_div(*pair, reduction='batchmean'))
    return torch.stack(terms).sum() / len(labels)
