"""The necks of CorrNet and SignGraph."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import normalize

from mmslr.models.layers import TokenConv, TokenLinear, sinusoids, spatial_gate
from mmslr.models.packing import continues_clip
from mmslr.safety import InputError


@MODELS.register_module()
class CorrelationNeck(nn.Module):
    """CorrNet (Hu et al., CVPR 2023): x + α·F·M, with the trajectories F and the gate M.

    F sums (σ(x·y) − 0.5)·y over all positions of both neighbouring frames, where y is a
    projection of x. At either end of a clip, a frame is its own neighbour.

    Args:
        in_channels: The width of the stage before it, which the recognizer supplies.
        alpha: Where α starts.
    """

    default_stages = (2, 3, 4)

    def __init__(self, in_channels: int, alpha: float = 0.0) -> None:
        super().__init__()
        self.project = nn.Conv2d(in_channels, in_channels, 1, bias=False)
        nn.init.kaiming_normal_(self.project.weight, mode='fan_out')
        self.neighbour_weights = nn.Parameter(torch.full((2,), 0.5))
        self.gate = spatial_gate(in_channels, bias=False)
        self.alpha = nn.Parameter(torch.tensor(float(alpha)))
        self.reach = self.gate.reach

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Enhance N×C×H×W packed frames."""
        if x.ndim != 4:
            raise InputError('CorrelationNeck needs feature maps. Place it after a ResNet stage.')
        maps = x.permute(0, 2, 3, 1)
        tokens, keys = maps.flatten(1, 2), self.project(x).permute(0, 2, 3, 1).flatten(1, 2)
        frames, has_next = torch.arange(x.shape[0]), continues_clip(lengths).long()
        ahead = _correlate(tokens, keys[frames + has_next])
        behind = _correlate(tokens, keys[frames - has_next.roll(1, 0)])
        trajectories = self.neighbour_weights[0] * ahead + self.neighbour_weights[1] * behind
        trajectories = trajectories.view(maps.shape).permute(0, 3, 1, 2)
        return x + self.alpha * trajectories * self.gate(x, lengths)


def _correlate(tokens: Tensor, neighbours: Tensor) -> Tensor:
    return ((tokens @ neighbours.transpose(1, 2)).sigmoid() - 0.5) @ neighbours


@MODELS.register_module()
class SignGraphNeck(nn.Module):
    """SignGraph (Gan et al., CVPR 2024).

    Adds α₁ times a graph within each frame, and then α₂ times a graph between frames.

    Args:
        in_channels: The width of the stage before it, which the recognizer supplies.
        neighbours: How many cells of its own frame a cell is joined to, itself included.
        pairs: How many edges join a frame to the next.
        fixed_pairs: Join the first pairs in reading order, and not the nearest. That is what the
            authors' code does on a GPU, and so what their checkpoints need.
        alpha: Where both α start.
    """

    default_stages = (3, 4)
    # One frame through each convolution, one through the edges, and one through their degrees.
    reach = 4

    def __init__(
        self,
        in_channels: int,
        neighbours: int = 4,
        pairs: int = 49,
        fixed_pairs: bool = False,
        alpha: float = 1.0,
    ) -> None:
        super().__init__()
        self.local = _LocalGraph(in_channels, neighbours)
        self.temporal = _TemporalGraph(in_channels, pairs, fixed_pairs)
        self.alpha = nn.Parameter(torch.full((2,), float(alpha)))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Enhance N×C×H×W packed frames."""
        if x.ndim != 4:
            raise InputError('SignGraphNeck needs feature maps. Place it after a ResNet stage.')
        maps = x.permute(0, 2, 3, 1)
        tokens = maps.flatten(1, 2)
        tokens = tokens + self.alpha[0] * self.local(tokens, int(x.shape[2]), int(x.shape[3]))
        tokens = tokens + self.alpha[1] * self.temporal(tokens, lengths)
        return tokens.view(maps.shape).permute(0, 3, 1, 2)


class _LocalGraph(nn.Module):
    """An edge convolution: the greatest f(xᵢ, xⱼ − xᵢ) over the neighbours j of each cell i."""

    def __init__(self, channels: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.before = TokenLinear(channels, channels)
        self.edge = nn.Sequential(
            nn.Conv2d(2 * channels, 2 * channels, 1, groups=4),
            nn.BatchNorm2d(2 * channels),
            nn.ReLU(),
        )
        self.after = TokenLinear(2 * channels, channels)

    def forward(self, tokens: Tensor, height: int, width: int) -> Tensor:
        tokens = self.before(tokens)
        frames = torch.arange(tokens.shape[0], device=tokens.device)[:, None, None]
        others = tokens[frames, self._nearest(tokens.detach(), height, width)]
        own = tokens[:, :, None].expand_as(others)
        edges = torch.cat([own, others - own], dim=3).permute(0, 3, 1, 2)
        return self.after(self.edge(edges).amax(dim=3).transpose(1, 2))

    def _nearest(self, tokens: Tensor, height: int, width: int) -> Tensor:
        """N×HW×neighbours, by the cosine of two cells plus the likeness of their positions."""
        channels = int(tokens.shape[2])
        rows = sinusoids(height, channels // 2).repeat_interleave(width, dim=0)
        columns = sinusoids(width, channels // 2).repeat(height, 1)
        positions = torch.cat([rows, columns], dim=1).to(tokens.device)
        directions = normalize(tokens, dim=2)
        scores = directions @ directions.transpose(1, 2) + positions @ positions.T / channels
        return scores.topk(min(self.neighbours, height * width), dim=2).indices


class _TemporalGraph(nn.Module):
    """A graph convolution over some pairs of cells in neighbouring frames.

    The graph has two-way edges and self-loops, and is normalised symmetrically by degree.
    """

    def __init__(self, channels: int, pairs: int, fixed_pairs: bool) -> None:
        super().__init__()
        self.pairs, self.fixed_pairs = pairs, fixed_pairs
        self.before = TokenConv(channels, 3, bias=False)
        self.graph_conv = nn.Linear(channels, channels, bias=False)
        self.bias = nn.Parameter(torch.zeros(channels))
        self.after = TokenConv(channels, 3, bias=False)

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        tokens = self.before(tokens, lengths)
        # A clip's last frame has no edges ahead, so what rolls in from another clip is zero.
        ahead = self._edges(tokens.detach()) * continues_clip(lengths).to(tokens)[:, None, None]
        behind = ahead.transpose(1, 2).roll(1, 0)
        scale = (1 + ahead.sum(dim=2) + behind.sum(dim=2)).rsqrt()[..., None]
        sent = scale * self.graph_conv(tokens)
        received = sent + ahead @ sent.roll(-1, 0) + behind @ sent.roll(1, 0)
        return self.after(scale * received + self.bias, lengths)

    def _edges(self, tokens: Tensor) -> Tensor:
        """N×HW×HW, with a one for each edge from a frame's cells to those of the next."""
        cells = int(tokens.shape[1])
        if self.fixed_pairs:
            return (torch.arange(cells**2) < self.pairs).view(1, cells, cells).to(tokens)
        later = tokens.roll(-1, 0)
        squares = tokens.square().sum(dim=2)[:, :, None] + later.square().sum(dim=2)[:, None]
        distances = (squares - 2 * tokens @ later.transpose(1, 2)).flatten(1)
        nearest = distances.topk(min(self.pairs, cells**2), dim=1, largest=False).indices
        return torch.zeros_like(distances).scatter(1, nearest, 1.0).view(-1, cells, cells)
