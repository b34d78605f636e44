"""What the continuous recognizer asks of a backbone."""

from mmengine.model import BaseModule
from torch import Tensor

from mmslr.checkpoints import load_pretrained, load_state


class FrameBackbone(BaseModule):
    """Encodes packed frames in stages, so that a neck can follow any of them.

    Attributes:
        stage_channels: The width of each stage's output.
        reach: How many frames to each side can affect a frame's output.
    """

    stage_channels: tuple[int, ...]
    reach: int = 0

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        """Run one stage, counted from 1, on the N frames of clips with B ``lengths``.

        Stage 1 of a model with several streams gets a dict of them. Returns N×C×H×W or N×C.
        """
        raise NotImplementedError

    def stage_reach(self, stage: int) -> int:
        """The share of ``reach`` that one stage has, or any bound on it."""
        return self.reach

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        for stage in range(1, len(self.stage_channels) + 1):
            x = self.forward_stage(stage, x, lengths)
        return x


class KeypointBackbone(FrameBackbone):
    """One that can start from its own weights, or from the backbone of a recognizer's."""

    def __init__(self, pretrained: str | None = None) -> None:
        super().__init__()
        self.pretrained = pretrained

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            load_state(self, load_backbone_weights(self.pretrained), self.pretrained)


def load_backbone_weights(name: str) -> dict[str, Tensor]:
    """Those of a file that holds a backbone alone, or a whole recognizer."""
    state, prefix = load_pretrained(name), 'backbone.'
    own = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    return own or state


def pool_maps(x: Tensor) -> Tensor:
    """From a last stage's output to N×D: the mean of each map, if it has maps."""
    return x.mean(dim=(2, 3)) if x.ndim > 2 else x
