"""Models and streams as a user would write them, outside the package."""

import numpy as np
import torch
from mmaction.registry import MODELS, TASK_UTILS
from torch import nn

from mmslr.datasets.streams import KeypointStream, PictureStream
from mmslr.media import Keypoints
from mmslr.models.backbones import FrameBackbone
from mmslr.models.packing import ClipPreprocessor
from mmslr.models.recognizers import CSLRRecognizer
from mmslr.models.recognizers.cslr import FrameLayer
from mmslr.structures import Layout
from mmslr.structures.data_sample import PackedClips


@MODELS.register_module()
class ColourAndPlace(FrameBackbone):
    """A frame's mean colour, and where its two points are."""

    stage_channels = (16,)

    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3 + 4, 16)

    def forward_stage(self, stage, x, lengths):
        return self.mix(torch.cat([x['video'].mean(dim=(2, 3)), x['pose'].flatten(1)], dim=1))


@TASK_UTILS.register_module()
class BrightestRows(KeypointStream):
    """Two points that are computed from the video: the brightness of its top and bottom rows."""

    def __init__(self):
        super().__init__('pose', column='video')

    def open(self, clip, array=None):
        video = PictureStream('video').open(clip, array)
        rows = np.array([picture[[0, -1]].max(axis=2).mean(axis=1) for picture in video.stream()])
        points = np.stack([rows / 64, np.ones_like(rows)], axis=2)
        return Keypoints(points, Layout.parse('points2:xy'), video.timeline)


# Each of these swaps red and blue somewhere, so the hand-set model then reads one as the other.
def _swapped(features):
    return features[..., [2, 1, 0, 3]]


@MODELS.register_module()
class SwapsInLayers(CSLRRecognizer):
    def frame_layers(self):
        return [*super().frame_layers(), FrameLayer('swap', lambda x, _: _swapped(x), 0)]


@MODELS.register_module()
class SwapsInSteps(CSLRRecognizer):
    def encode_steps(self, features, lengths):
        return super().encode_steps(_swapped(features), lengths)


@MODELS.register_module()
class SwapsInFrames(CSLRRecognizer):
    def encode_frames(self, inputs):
        return _swapped(super().encode_frames(inputs))


@MODELS.register_module()
class SwapsInFeat(CSLRRecognizer):
    def extract_feat(self, inputs):
        return super().extract_feat(PackedClips(inputs.frames.flip(1), inputs.lengths))


@MODELS.register_module()
class SwapsInForward(CSLRRecognizer):
    def forward(self, inputs, data_samples=None, mode='tensor'):
        return super().forward(inputs._replace(frames=inputs.frames.flip(1)), data_samples, mode)


@MODELS.register_module()
class ReversesTime(CSLRRecognizer):
    """No chunk of it is right."""

    def encode_frames(self, inputs):
        return super().encode_frames(inputs).flip(0)


@MODELS.register_module()
class ReversingPreprocessor(ClipPreprocessor):
    def forward(self, data, training=False):
        return super().forward({**data, 'inputs': [clip.flip(0) for clip in data['inputs']]})


@MODELS.register_module()
class DropsGreen(CSLRRecognizer):
    def predict(self, inputs, data_samples):
        for sample in super().predict(inputs, data_samples):
            sample.pred_glosses = tuple(gloss for gloss in sample.pred_glosses if gloss != 'GREEN')
        return data_samples
