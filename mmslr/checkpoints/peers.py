"""The checkpoints of VAC, SMKD, SEN, CorrNet, SignGraph and MSKA, in mmslr's terms."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mmslr.checkpoints.weights import load_weights_file
from mmslr.safety import InputError
from mmslr.safety.pickles import read_pickled_npy
from mmslr.structures.text import normal_text

# Patterns and their replacements. Every one that matches applies, in order.
_Renamings = tuple[tuple[str, Any], ...]


def read_foreign_state(path: str | Path) -> dict[str, Tensor]:
    """The model's tensors, without the optimizer's and whatever else the file holds."""
    content = load_weights_file(path)
    if 'mmslr' in content:
        raise InputError(f'{path} is an mmslr checkpoint already. Use it as it is.')
    state = content.get('model_state_dict', content.get('model', content))
    # DataParallel leaves its name in the keys of whichever part it wrapped.
    return {
        re.sub(r'\bmodule\.', '', str(key)): value
        for key, value in (state.items() if isinstance(state, Mapping) else ())
        if isinstance(value, Tensor)
    }


class ForeignWeights(ABC):
    """Another project's weights, which ``translate`` renames to those of mmslr's parts.

    Attributes:
        streams, layout: What the model reads, as in ``DataSpec``.
    """

    renamings: _Renamings
    streams: tuple[str, ...] = ('video',)
    layout: str | None = None

    def __init__(self, path: str | Path, state: dict[str, Tensor]) -> None:
        self.path = path
        self.state = state

    @property
    @abstractmethod
    def name(self) -> str:
        """The model's name, as its paper spells it."""

    @property
    def config_name(self) -> str:
        """The name of its shipped config, in the folder ``peers``."""
        return self.name.lower()

    @property
    @abstractmethod
    def num_classes(self) -> int:
        """The number of glosses, plus one for the blank."""

    @abstractmethod
    def model_options(self) -> dict[str, Any]:
        """The sizes that the weights show, as changes to the peer's shipped config."""

    @abstractmethod
    def _own_weights(self) -> dict[str, Tensor]:
        """One tensor for each of mmslr's, still under the peer's keys."""

    def translate(self, wanted: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The weights under the names and shapes of ``wanted``, with none left over or missing."""
        translated = {}
        for key, value in self._own_weights().items():
            name = key
            for pattern, replacement in self.renamings:
                name = re.sub(pattern, replacement, name)
            if name not in wanted:
                raise self._not_a_peer(f'{self.name} has no part for its {key}')
            # The peers hold kernels with further axes of size one, and numbers as vectors.
            if value.squeeze().shape != wanted[name].squeeze().shape:
                raise self._not_a_peer(f'its {key} has the shape {tuple(value.shape)}')
            translated[name] = value.reshape(wanted[name].shape).to(wanted[name].dtype).contiguous()
        if missing := [name for name in wanted if name not in translated]:
            raise self._not_a_peer(f"it has nothing for {self.name}'s {missing[0]}")
        return translated

    def _require(self, keys: Iterable[str], axes: int = 2) -> None:
        for key in keys:
            if key not in self.state or self.state[key].ndim < axes:
                raise self._not_a_peer(f'it has no {key}')

    def _numbers(self, pattern: str) -> list[int]:
        return sorted({int(match[1]) for key in self.state if (match := re.match(pattern, key))})

    def _not_a_peer(self, reason: str) -> InputError:
        return InputError(
            f'{self.path}: not a checkpoint of VAC, SMKD, SEN, CorrNet, SignGraph or MSKA, as '
            f'{reason}. Only those can be converted.'
        )


# VAC, and the four models that are built on it.

_REQUIRED_KEYS = (
    'conv2d.conv1.weight',
    'conv1d.temporal_conv.0.weight',
    'temporal_model.rnn.weight_ih_l0',
    'conv1d.fc.weight',
    'classifier.weight',
)
# A ResNet's depth by its number of blocks.
_DEPTHS = {4: 10, 8: 18, 16: 34}
_GRAPH_STAGES = {'': 3, '2': 4}

_VAC_RENAMINGS: _Renamings = (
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

    renamings = _VAC_RENAMINGS

    def __init__(self, path: str | Path, state: dict[str, Tensor]) -> None:
        super().__init__(path, state)
        self._require(_REQUIRED_KEYS)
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


# MSKA.

_BLOCKS = 'visual_backbone_keypoint.body_graph_layers'
_CLASSIFIER = 'body_visual_head.gloss_output_layer.weight'
_FIRST_CONV = 'body_visual_head.feedforward.pwff_layer.0.weight'
_BRANCHES = ('fuse', 'left', 'right', 'body')
# Zeros and sinusoids, which are computed here.
_CONSTANTS = ('.atts', '.pe')

_MSKA_RENAMINGS: _Renamings = (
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
    """The recognizer in a file of MSKA-SLR or of MSKA-SLT.

    The authors' config for PHOENIX-2014 gives one head 768 inputs, where their code gives it 1,024.
    A file of that shape is refused.
    """

    name = 'MSKA'
    prefix = 'recognition_network.'
    renamings = _MSKA_RENAMINGS
    streams, layout = ('pose',), 'wholebody133:xyc'

    def __init__(self, path: str | Path, state: dict[str, Tensor]) -> None:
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
