"""Random weights under the peers' keys, and the logits that their equations give for them."""

import random

import numpy as np
import torch
from torch.nn import functional as F
from torchvision.models.resnet import BasicBlock, ResNet

from tests.peers.graphs import graph_shapes, sign_graphs

WIDTHS, HIDDEN = (16, 32, 64, 128), 12
# The stages that have a correlation block, and whether the classifier is shared and normalised.
PEERS = {
    'VAC': ((), False),
    'SMKD': ((), True),
    'SEN': ((), False),
    'CorrNet': ((2, 3, 4), True),
    'CorrNet for CSL-Daily': ((3, 4), True),
    'SignGraph': ((), True),
}


def _resnet_shapes(name):
    """ResNet-18's own keys, at a quarter of its width."""
    with torch.device('meta'):
        state = ResNet(BasicBlock, [2, 2, 2, 2]).state_dict()
    frame = (1,) if name.startswith(('SEN', 'CorrNet', 'SignGraph')) else ()
    for key, value in state.items():
        shape = tuple(size // 4 if size >= 64 else size for size in value.shape)
        if not key.startswith('fc.'):
            yield f'conv2d.{key}', shape[:2] + frame + shape[2:] if len(shape) == 4 else shape


def _shapes(name, classes):
    shapes, (stages, is_shared) = dict(_resnet_shapes(name)), PEERS[name]

    def add(key, *shape, bias=True):
        shapes.update({f'{key}.weight': shape} | ({f'{key}.bias': shape[:1]} if bias else {}))

    for stage in stages:
        key, wide = f'conv2d.corr{stage - 1}', WIDTHS[stage - 1]
        add(f'{key}.down_conv', wide // 16, wide, 1, 1, 1, bias=False)
        add(f'{key}.down_conv2', wide, wide, 1, 1, 1, bias=False)
        add(f'{key}.conv_back', wide, wide // 16, 1, 1, 1, bias=False)
        for branch in (1, 2, 3):
            add(f'{key}.spatial_aggregation{branch}', wide // 16, 1, 9, 3, 3)
        shapes |= {f'{key}.weights': (3,), f'{key}.weights2': (2,), 'conv2d.alpha': (len(stages),)}
    if name == 'SignGraph':
        shapes |= graph_shapes(WIDTHS)
    for block in range(8 if name == 'SEN' else 0):
        for gate, kernel, branches in (('ssem', (9, 3, 3), 3), ('tsem', (3,), 5)):
            key, wide = f'conv2d.layer{block // 2 + 1}.{block % 2}.{gate}', WIDTHS[block // 2]
            add(f'{key}.conv_transform', wide // 16, wide, *[1] * len(kernel))
            add(f'{key}.conv_back', wide, wide // 16, *[1] * len(kernel))
            for branch in range(branches):
                add(f'{key}.conv_enhance.{branch}', wide // 16, 1, *kernel)
            shapes |= {f'{key}.weights': (branches,), f'{key}.alpha': (1,)}
    for index, width in ((0, WIDTHS[-1]), (4, HIDDEN)):
        add(f'conv1d.temporal_conv.{index}', HIDDEN, width, 5)
        for key, value in torch.nn.BatchNorm1d(HIDDEN).state_dict().items():
            shapes[f'conv1d.temporal_conv.{index + 1}.{key}'] = value.shape
    shapes |= {f'temporal_model.rnn.{k}': v.shape for k, v in _lstm().state_dict().items()}
    for key in ('conv1d.fc', 'classifier'):
        add(key, *((HIDDEN, classes) if is_shared else (classes, HIDDEN)), bias=not is_shared)
    return shapes


def _lstm():
    return torch.nn.LSTM(HIDDEN, HIDDEN // 2, 2, bidirectional=True)


def random_state(name, classes):
    torch.manual_seed(0)
    state = {}
    for key, shape in _shapes(name, classes).items():
        if len(shape) > 1:
            state[key] = torch.randn(shape) * (1.5 / np.prod(shape[1:])) ** 0.5
        elif key.endswith(('bias', 'running_mean')):
            state[key] = 0.1 * torch.randn(shape)
        else:
            state[key] = 0.4 + 0.5 * torch.rand(shape) if shape else torch.tensor(9)
    if PEERS[name][1]:
        state['conv1d.fc.weight'] = state['classifier.weight']
    return state


def save_as_peer(folder, state, glosses):
    """The checkpoint of a run on two GPUs, and its vocabulary, in which order means nothing."""
    optimizer = torch.optim.Adam([torch.zeros(1, requires_grad=True)])
    content = {
        'epoch': 39,
        'model_state_dict': {k.replace('conv2d.', 'conv2d.module.'): v for k, v in state.items()},
        'optimizer_state_dict': optimizer.state_dict(),
        'scheduler_state_dict': torch.optim.lr_scheduler.MultiStepLR(optimizer, [20]).state_dict(),
        'rng_state': {'numpy': np.random.get_state(), 'random': random.getstate()},
    }
    torch.save(content, folder / 'peer.pt')
    entries = reversed(list(enumerate(glosses, 1)))
    np.save(folder / 'gloss_dict.npy', {gloss: [index, 5] for index, gloss in entries})
    return folder / 'peer.pt', folder / 'gloss_dict.npy'


class Equations:
    """One clip as a 1×C×T×H×W volume, straight from the peer's keys."""

    def __init__(self, name, state):
        self.name, self.state = name, state

    def conv(self, key, x, stride=1, dilation=(1, 1, 1)):
        weight = self.state[f'{key}.weight']
        weight = {3: weight[..., None, None], 4: weight[:, :, None]}.get(weight.ndim, weight)
        padding = [size // 2 * step for size, step in zip(weight.shape[2:], dilation, strict=True)]
        bias, groups = self.state.get(f'{key}.bias'), x.shape[1] // weight.shape[1]
        return F.conv3d(x, weight, bias, (1, stride, stride), padding, dilation, groups)

    def norm(self, key, x):
        parts = ('running_mean', 'running_var', 'weight', 'bias')
        return F.batch_norm(x, *(self.state[f'{key}.{part}'] for part in parts))

    def gate(self, key, x, reduce, branches):
        narrow = self.conv(f'{key}.{reduce}', x)
        mixed = sum(
            weight * self.conv(f'{key}.{branch}', narrow, dilation=branches[branch])
            for weight, branch in zip(self.state[f'{key}.weights'], branches, strict=True)
        )
        return self.conv(f'{key}.conv_back', mixed).sigmoid() - 0.5

    def emphasize(self, key, h):
        in_space = {f'conv_enhance.{i}': (1, i + 1, i + 1) for i in range(3)}
        in_time = {f'conv_enhance.{i}': (i + 1, 1, 1) for i in range(5)}
        spatial = self.gate(f'{key}.ssem', h, 'conv_transform', in_space)
        temporal = self.gate(f'{key}.tsem', h.mean((3, 4), True), 'conv_transform', in_time)
        alphas = self.state[f'{key}.ssem.alpha'], self.state[f'{key}.tsem.alpha']
        return h + alphas[0] * h * spatial + alphas[1] * h * temporal

    def correlate(self, key, x):
        y, trajectories = self.conv(f'{key}.down_conv2', x)[0], torch.zeros_like(x)
        for t in range(x.shape[2]):
            for weight, step in zip(self.state[f'{key}.weights2'], (1, -1), strict=True):
                for point in y[:, min(max(t + step, 0), x.shape[2] - 1)].flatten(1).T:
                    point = point[:, None, None]
                    affinity = (x[0, :, t] * point).sum(dim=0).sigmoid() - 0.5
                    trajectories[0, :, t] += weight * affinity * point
        branches = {f'spatial_aggregation{i}': (1, i, i) for i in (1, 2, 3)}
        return trajectories * self.gate(key, x, 'down_conv', branches)

    def block(self, key, x, stride):
        h = self.norm(f'{key}.bn1', self.conv(f'{key}.conv1', x, stride)).relu()
        h = self.emphasize(key, h) if self.name == 'SEN' else h
        if stride == 2:
            x = self.norm(f'{key}.downsample.1', self.conv(f'{key}.downsample.0', x, 2))
        return (x + self.norm(f'{key}.bn2', self.conv(f'{key}.conv2', h))).relu()

    def classify(self, key, x):
        weight = self.state[f'{key}.weight']
        if f'{key}.bias' in self.state:
            return x @ weight.T + self.state[f'{key}.bias']
        return x @ (weight / weight.norm(dim=0))

    def logits(self, pictures):
        """Those of the 1D CNN and of the BiLSTM, for T×H×W×3 uint8 pictures."""
        count, stages = len(pictures), PEERS[self.name][0]
        frames = [0] * 6 + list(range(count)) + [count - 1] * (6 + -count % 4)
        x = (pictures[frames] / 127.5 - 1).permute(3, 0, 1, 2)[None]
        x = self.norm('conv2d.bn1', self.conv('conv2d.conv1', x, 2)).relu()
        x = F.max_pool3d(x, (1, 3, 3), (1, 2, 2), (0, 1, 1))
        for stage in (1, 2, 3, 4):
            x = self.block(f'conv2d.layer{stage}.0', x, min(stage, 2))
            x = self.block(f'conv2d.layer{stage}.1', x, 1)
            if stage in stages:
                alpha = self.state['conv2d.alpha'][stages.index(stage)]
                x = x + alpha * self.correlate(f'conv2d.corr{stage - 1}', x)
            if self.name == 'SignGraph' and stage > 2:
                x = sign_graphs(self, stage, x, pairs=49, nearest=False)
        x = x.mean(dim=(3, 4))
        for index in (0, 4):
            key = f'conv1d.temporal_conv.{index}'
            x = F.conv1d(x, self.state[f'{key}.weight'], self.state[f'{key}.bias'])
            x = F.max_pool1d(self.norm(f'conv1d.temporal_conv.{index + 1}', x).relu(), 2)
        lstm = _lstm()
        lstm.load_state_dict({k: self.state[f'temporal_model.rnn.{k}'] for k in lstm.state_dict()})
        return self.classify('conv1d.fc', x[0].T), self.classify('classifier', lstm(x[0].T)[0])
