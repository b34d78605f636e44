"""Video Swin on packed frames."""

from functools import partial

from torch import Tensor
from torch.nn.functional import avg_pool3d

from mmslr.models.backbones.base import FrameBackbone
from mmslr.models.backbones.swin import FusedSwinTransformer3D
from mmslr.models.packing import map_clips


class VideoSwinBackbone(FrameBackbone):
    """Wraps a Video Swin, which takes each clip alone.

    A token spans ``patch_size[0]`` frames. Each of them gets a copy of it, so a gloss keeps its
    time, and weights trained on Kinetics still fit.
    """

    def __init__(self, network: FusedSwinTransformer3D) -> None:
        super().__init__()
        self.network = network
        self._token_frames = network.patch_embed.patch_size[0]
        stages = len(network.layers)
        self.reach = sum(map(self.stage_reach, range(1, stages + 1)))
        self.stage_channels = self.measure_channels(stages, (64, 64))

    def stage_reach(self, stage: int) -> int:
        # In whole windows, so that those of a long video's chunks lie where the video's own do.
        window = self.network.window_size[0] * self._token_frames
        return len(self.network.layers[stage - 1].blocks) * window

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        return map_clips(partial(self._forward_clip, stage), x, lengths)

    def _forward_clip(self, stage: int, frames: Tensor) -> Tensor:
        """From and to T×C×H×W. Video Swin's blocks take 1×T×H×W×C tokens."""
        network, clip = self.network, frames.transpose(0, 1)[None]
        if stage == 1:
            tokens = network.pos_drop(network.patch_embed(clip)).permute(0, 2, 3, 4, 1)
        else:
            # The mean of a token's copies, which a neck may have made differ.
            span = min(self._token_frames, len(frames))
            tokens = avg_pool3d(clip, (span, 1, 1), ceil_mode=True).permute(0, 2, 3, 4, 1)
            tokens = network.layers[stage - 2].downsample(tokens)
        tokens = network.layers[stage - 1].blocks(tokens.contiguous())
        if stage == len(network.layers):
            tokens = getattr(network, f'norm{stage - 1}')(tokens)
        copies = tokens[0].repeat_interleave(self._token_frames, dim=0)
        return copies[: len(frames)].permute(0, 3, 1, 2)
