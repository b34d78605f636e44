"""The checkpoints and vocabularies of VAC and the four models built on it, in mmslr's terms."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mmslr.checkpoints.foreign import ForeignWeights, Renamings
from mmslr.safety import InputError
from mmslr.safety.pickles import read_pickled_npy
from mmslr.structures.text import normal_text

_LANDMARKS = (
    'conv2d.conv1.weight',
    'conv1d.temporal_conv.0.weight',
    'temporal_model.rnn.weight_ih_l0',
    'conv1d.fc.weight',
    'classifier.weight',
)
_DEPTHS = {4: 10, 8: 18, 16: 34}
_GRAPH_STAGES = {'': 3, '2': 4}

_RENAMINGS: Renamings = (
    (
        r'^conv2d\.(local|temporal)G(2?)\.',
        lambda m: f'necks.stage{_GRAPH_STAGES[m[2]]}.SignGraphNeck.{m[1]}.',
    ),
    (r'^conv2d\.graph(\d)\.', r'necks.stage\1.SignGraphNeck.'),
    (r'(local\.fc1|temporal\.down_conv)\.', lambda m: m[1].split('.')[0] + '.before.'),
    (r'(local\.fc2|temporal\.up_conv)\.', lambda m: m[1].split('.')[0] + '.after.'),
    (r'\.(before|after)\.0\.', r'.\1.layer.'),
    (r'\.(before|after)\.1\.', r'.\1.norm.'),
    (r'\.graph_conv\.gconv\.nn\.', '.edge.'),
    (r'\.gconv\.lin\.', '.graph_conv.'),
    (r'\.gconv\.bias$', '.bias'),
    (r'^conv2d\.corr(\d)\.', lambda m: f'necks.stage{int(m[1]) + 1}.CorrelationNeck.'),
    (r'Neck\.down_conv2\.', 'Neck.project.'),
    (r'Neck\.weights2$', 'Neck.neighbour_weights'),
    (r'Neck\.down_conv\.', 'Neck.gate.reduce.'),
    (r'Neck\.spatial_aggregation(\d)\.', lambda m: f'Neck.gate.branches.{int(m[1]) - 1}.'),
    (r'Neck\.(weights$|conv_back\.)', r'Neck.gate.\1'),
    (r'\.ssem\.', '.emphasis.spatial.'),
    (r'\.tsem\.', '.emphasis.temporal.'),
    (r'\.(spatial|temporal)\.alpha$', r'.\1_alpha'),
    (r'\.conv_transform\.', '.reduce.'),
    (r'\.conv_enhance\.', '.branches.'),
    (r'\.conv_back\.', '.expand.'),
    (r'\.weights$', '.branch_weights'),
    (r'^conv2d\.', 'backbone.'),
    (r'^conv1d\.temporal_conv\.([04])\.', lambda m: f'temporal_conv.convs.{int(m[1]) // 4}.'),
    (r'^conv1d\.temporal_conv\.([15])\.', lambda m: f'temporal_conv.norms.{int(m[1]) // 4}.'),
    (r'^conv1d\.fc\.', 'head.conv_classifier.'),
    (r'^classifier\.', 'head.classifier.'),
)


class PeerWeights(ForeignWeights):
    """A file of VAC, SMKD, SEN, CorrNet or SignGraph, whose keys and shapes say which it holds."""

    renamings = _RENAMINGS

    def __init__(self, path: str | Path, state: dict[str, Tensor] | None = None) -> None:
        super().__init__(path, state)
        self._require(_LANDMARKS)
        self.is_normalized = 'classifier.bias' not in self.state
        self.is_shared = all(
            torch.equal(value, self.state.get(key.replace('classifier', 'conv1d.fc'), value[:0]))
            for key, value in self.state.items()
            if key.startswith('classifier.')
        )
        self.correlated_stages = tuple(n + 1 for n in self._numbers(r'conv2d\.corr(\d)\.'))

    @property
    def name(self) -> str:
        if self.correlated_stages:
            return 'CorrNet'
        if any(key.startswith('conv2d.localG') for key in self.state):
            return 'SignGraph'
        if any('.ssem.' in key for key in self.state):
            return 'SEN'
        return 'SMKD' if self.is_shared else 'VAC'

    @property
    def config_name(self) -> str:
        return 'signgraph_released' if self.name == 'SignGraph' else super().config_name

    @property
    def num_classes(self) -> int:
        return self.state['classifier.weight'].shape[self.is_normalized]

    def model_options(self) -> dict[str, Any]:
        blocks = sum(
            len(self._numbers(rf'conv2d\.layer{stage}\.(\d+)\.conv1\.')) for stage in range(1, 5)
        )
        if blocks not in _DEPTHS or any('.conv3.' in key for key in self.state):
            raise self._not_a_peer('its backbone is neither ResNet-18 nor ResNet-34')
        first_conv = self.state['conv1d.temporal_conv.0.weight']
        convs = len(self._numbers(r'conv1d\.temporal_conv\.([04])\.'))
        options = {
            'backbone.depth': _DEPTHS[blocks],
            'backbone.base_channels': len(self.state['conv2d.conv1.weight']),
            'temporal_conv.channels': len(first_conv),
            'temporal_conv.kernel_size': first_conv.shape[-1],
            # The peers pool after each kernel of 5, and not after their one kernel of 3.
            'temporal_conv.pools': (2 if first_conv.shape[-1] == 5 else 1,) * convs,
            'temporal_model.num_layers': len(self._numbers(r'temporal_model\..*_ih_l(\d+)')),
            'head.share_classifier': self.is_shared,
            'head.normalize_classifier': self.is_normalized,
        }
        if self.correlated_stages:
            options['neck.stages'] = self.correlated_stages
        return {f'model.{key}': value for key, value in options.items()}

    def _own_weights(self) -> dict[str, Tensor]:
        """With one copy of a shared classifier, class vectors as rows, and each α by its block."""
        state = {key: value for key, value in self.state.items() if 'relative_pos' not in key}
        if self.is_normalized:
            state |= {key: state[key].T for key in ('classifier.weight', 'conv1d.fc.weight')}
        if self.is_shared:
            del state['conv1d.fc.weight']
            state.pop('conv1d.fc.bias', None)
        blocks, size = [f'corr{stage - 1}' for stage in self.correlated_stages], 1
        if self.name == 'SignGraph':
            blocks, size = [f'graph{stage}' for stage in _GRAPH_STAGES.values()], 2
        if 'conv2d.alpha' in state and state['conv2d.alpha'].shape == (len(blocks) * size,):
            for block, alpha in zip(blocks, state.pop('conv2d.alpha').split(size), strict=True):
                state[f'conv2d.{block}.alpha'] = alpha.clone()
        return state


def read_gloss_dict(path: str | Path) -> tuple[str, ...]:
    """The glosses of a ``gloss_dict.npy``, in the order of their classes."""
    entries = read_pickled_npy(path)
    try:
        by_index = {int(entry[0]): normal_text(gloss) for gloss, entry in entries.items()}
        return tuple(by_index[index] for index in range(1, len(entries) + 1))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f'{path}: not a dict of gloss → [index, count] with the indices 1 to N. Use the '
            "gloss_dict.npy from the peer's preprocess folder."
        ) from error
