"""What a recognizer asks of a backbone, and any 2D backbone of MMAction2 or torchvision as one."""

from collections import OrderedDict
from itertools import takewhile

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmslr.checkpoints import load_state
from mmslr.checkpoints.weights import load_pretrained
from mmslr.safety import InputError

TORCHVISION_CLASSIFIERS = ('fc', 'classifier', 'head', 'heads')


class FrameBackbone(BaseModule):
    """Encodes packed frames in stages, so that a neck can follow any of them.

    Attributes:
        stage_channels: The width of each stage's output.
        reach: How many frames to each side can affect a frame's output, or ``None`` for all.
    """

    stage_channels: tuple[int, ...]
    reach: int | None = 0

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        """Run one stage, counted from 1, on the N frames of clips with B ``lengths``.

        Stage 1 of a model with several streams gets a dict of them. Returns N×C×H×W or N×C.
        """
        raise NotImplementedError

    def stage_reach(self, stage: int) -> int | None:
        """One stage's part of ``reach``, or an upper bound on it."""
        return self.reach

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        for stage in range(1, len(self.stage_channels) + 1):
            x = self.forward_stage(stage, x, lengths)
        return x

    @torch.no_grad()
    def measure_channels(self, stages: int, size: tuple[int, ...]) -> tuple[int, ...]:
        """``stage_channels``, found by passing one picture of that height and width."""
        self.eval()
        x, channels = torch.zeros(1, 3, *size), []
        for stage in range(1, stages + 1):
            x = self.forward_stage(stage, x, torch.tensor([1]))
            channels.append(x.shape[1])
        self.train()
        return tuple(channels)


class KeypointBackbone(FrameBackbone):
    """A keypoint encoder whose ``pretrained`` file holds a backbone or a whole recognizer."""

    def __init__(self, pretrained: str | None = None) -> None:
        super().__init__()
        self.pretrained = pretrained

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            load_state(self, load_backbone_weights(self.pretrained), self.pretrained)


def load_backbone_weights(name: str) -> dict[str, Tensor]:
    """The backbone's weights, from a file that holds it alone or a whole recognizer."""
    state, prefix = load_pretrained(name), 'backbone.'
    own = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    return own or state


def pool_maps(x: Tensor) -> Tensor:
    """From a last stage's output to N×D: the mean of each map, if it has maps."""
    return x.mean(dim=(2, 3)) if x.ndim > 2 else x


class ImageBackbone(FrameBackbone):
    """Wraps a network for pictures. A ResNet keeps its four stages; any other is one stage."""

    def __init__(self, network: nn.Module, pretrained: str | None = None) -> None:
        super().__init__()
        self.network = network
        self.pretrained = pretrained
        # MMAction2's MobileNetV2 also calls its parts layer1 and so on, but has more after layer4.
        layers = [hasattr(network, f'layer{stage}') for stage in range(1, 6)]
        self._is_resnet = layers == [True, True, True, True, False]
        try:
            self.stage_channels = self.measure_channels(4 if self._is_resnet else 1, (224, 224))
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f'The backbone {type(network).__name__} does not take N×3×H×W pictures ({error}). '
                'To read anything else, make it a subclass of FrameBackbone.'
            ) from error

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        if not self._is_resnet:
            maps = self.network(x)
            return maps[-1] if isinstance(maps, tuple | list) else maps
        if stage == 1:
            stem = takewhile(lambda child: child[0] != 'layer1', self.network.named_children())
            x = nn.Sequential(OrderedDict(stem))(x)
        return getattr(self.network, f'layer{stage}')(x)

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            state = load_pretrained(self.pretrained)
            state = {
                k: v for k, v in state.items() if k.split('.')[0] not in TORCHVISION_CLASSIFIERS
            }
            counters = {
                k: v for k, v in self.network.state_dict().items() if 'batches_tracked' in k
            }
            load_state(self.network, {**counters, **state}, self.pretrained)
