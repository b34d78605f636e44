"""MSKA's checkpoints in mmslr's terms."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from torch import Tensor

from mmslr.checkpoints.foreign import ForeignWeights, Renamings

_BLOCKS = 'visual_backbone_keypoint.body_graph_layers'
_CLASSIFIER = 'body_visual_head.gloss_output_layer.weight'
_FIRST_CONV = 'body_visual_head.feedforward.pwff_layer.0.weight'
_BRANCHES = ('fuse', 'left', 'right', 'body')
# Zeros and sinusoids, which are computed here.
_CONSTANTS = ('.atts', '.pe')

_RENAMINGS: Renamings = (
    (r'^visual_backbone_keypoint\.([a-z]+)_', r'temporal_conv.streams.\1.'),
    (r'\.input_map\.', '.embed.'),
    (r'\.graph_layers\.', '.blocks.'),
    (r'\.in_nets\.', '.query_key.'),
    (r'\.alphas$', '.alpha'),
    (r'\.attention0s$', '.shared_map'),
    (r'\.out_nets\.', '.merge.'),
    (r'\.ff_nets\.', '.feed_forward.'),
    (r'\.out_nett\.', '.temporal.'),
    (r'\.(embed|merge|feed_forward|temporal|down[st]\d)\.0\.', r'.\1.layer.'),
    (r'\.(embed|merge|feed_forward|temporal|down[st]\d)\.1\.', r'.\1.norm.'),
    (r'\.downs1\.', '.shortcuts.0.'),
    (r'\.downs2\.', '.shortcuts.1.'),
    (r'\.downt2\.', '.shortcuts.2.'),
    *(
        (rf'^{name}_visual_head\.gloss_output_layer\.', f'head.classifier.{number}.')
        for number, name in enumerate(_BRANCHES)
    ),
    (r'^([a-z]+)_visual_head\.', r'temporal_model.branches.\1.'),
    (r'\.fc1\.', '.project.layer.'),
    (r'\.bn1\.norm\.', '.project.norm.'),
    (r'\.feedforward\.layer_norm\.', '.norm_before.'),
    (r'\.feedforward\.pwff_layer\.0\.', '.expand.'),
    (r'\.feedforward\.pwff_layer\.3\.', '.reduce.'),
    (r'\.layer_norm\.', '.norm_after.'),
)


class MSKAWeights(ForeignWeights):
    """The recognizer in a file of MSKA-SLR or of MSKA-SLT."""

    name = 'MSKA'
    prefix = 'recognition_network.'
    renamings = _RENAMINGS
    streams, layout = ('pose',), 'wholebody133:xyc'

    def __init__(self, path: str | Path, state: dict[str, Tensor] | None = None) -> None:
        super().__init__(path, state)
        own = (key for key in self.state if key.startswith(self.prefix))
        self.state = {key.removeprefix(self.prefix): self.state[key] for key in own}
        self._require([_CLASSIFIER, _FIRST_CONV, f'{_BLOCKS}.0.alphas'])

    @property
    def num_classes(self) -> int:
        return len(self.state[_CLASSIFIER])

    def model_options(self) -> dict[str, Any]:
        kernels, positions = self._of_each_block('out_nett.0.weight'), self._of_each_block('pes.pe')
        # A stride has no weights, but the next block's table of positions is that much shorter.
        frames = [max(table.shape[2], 1) for table in positions]
        strides = [max(round(before / after), 1) for before, after in pairwise(frames)]
        hidden_channels, channels = self.state[_FIRST_CONV].shape[:2]
        return {
            'model.temporal_conv.channels': tuple(len(kernel) for kernel in kernels),
            'model.temporal_conv.kernel_sizes': tuple(kernel.shape[2] for kernel in kernels),
            'model.temporal_conv.strides': (*strides, 1),
            'model.temporal_conv.num_heads': self.state[f'{_BLOCKS}.0.alphas'].shape[1],
            'model.temporal_model.channels': channels,
            'model.temporal_model.hidden_channels': hidden_channels,
        }

    def _of_each_block(self, name: str) -> list[Tensor]:
        keys = [f'{_BLOCKS}.{block}.{name}' for block in self._numbers(rf'{_BLOCKS}\.(\d+)\.')]
        self._require(keys, axes=4)
        return [self.state[key] for key in keys]

    def _own_weights(self) -> dict[str, Tensor]:
        return {key: value for key, value in self.state.items() if not key.endswith(_CONSTANTS)}
