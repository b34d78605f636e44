"""VGG-11 (Simonyan and Zisserman, ICLR 2015), which is C2SLR's visual encoder."""

from mmaction.registry import MODELS
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from mmslr.checkpoints import load_state
from mmslr.models.backbones.base import FrameBackbone, load_backbone_weights


@MODELS.register_module()
class FrameVGG(FrameBackbone):
    """The convolutions of torchvision's ``vgg11_bn`` on single frames, with its weight names.

    Each of the eight is a stage, with the pooling that follows it. So a neck can follow the fifth,
    as C2SLR's does, although the sixth has maps of the same size.

    Args:
        pretrained: A file, a URL, ``torchvision://NAME`` or ``hf://REPOSITORY``.
    """

    def __init__(self, pretrained: str | None = None) -> None:
        super().__init__()
        self.pretrained = pretrained
        self.features = make_layers(cfgs['A'], batch_norm=True)
        convs = {n: layer for n, layer in enumerate(self.features) if isinstance(layer, nn.Conv2d)}
        self._borders = [*convs, len(self.features)]
        self.stage_channels = tuple(conv.out_channels for conv in convs.values())

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        return self.features[self._borders[stage - 1] : self._borders[stage]](x)

    def init_weights(self) -> None:
        if self.pretrained:
            state = load_backbone_weights(self.pretrained)
            # torchvision's file has a classifier, and no batch counters.
            features = {k: v for k, v in state.items() if k.startswith('features.')}
            counters = {k: v for k, v in self.state_dict().items() if 'batches_tracked' in k}
            load_state(self, {**counters, **features}, self.pretrained)
