"""Random weights under MSKA's keys, its files, and the logits that its equations give."""

import math
import pickle
from itertools import product

import numpy as np
import torch
from torch.nn import functional as F

# For each block: the widths in and out, the kernel and the stride.
BLOCKS, HEADS, HIDDEN = ((4, 4, 7, 2), (4, 4, 3, 1), (4, 8, 3, 2), (8, 8, 3, 1)), 2, 6
FACE = [23, 26, 29, 33, 36, 39, 41, 43, 46, 48, 53, 56, 59, 62, 65, 68]
FACE += [71, 72, 73, 74, 75, 76, 77, 79, 80, 81]
LEFT, RIGHT = [0, 1, 3, 5, 7, 9, *range(91, 112)], [0, 2, 4, 6, 8, 10, *range(112, 133)]
JOINTS = {'left': LEFT, 'right': RIGHT, 'face': FACE, 'body': LEFT + RIGHT[1:] + FACE}
READS = {'fuse': 'left face right body', 'left': 'left face', 'right': 'right face', 'body': 'body'}


def random_state(classes):
    torch.manual_seed(0)
    state = {}

    def layer(key, *shape):
        state[f'{key}.weight'] = torch.randn(shape) / math.prod(shape[1:]) ** 0.5
        state[f'{key}.bias'] = 0.1 * torch.randn(shape[0])

    def norm(key, width, batch=True):
        state.update(
            {f'{key}.weight': 0.5 + torch.rand(width), f'{key}.bias': torch.randn(width) / 4}
        )
        if batch:
            state[f'{key}.running_mean'] = 0.1 * torch.randn(width)
            state[f'{key}.running_var'] = 0.5 + torch.rand(width)
            state[f'{key}.num_batches_tracked'] = torch.tensor(9)

    def conv(key, width, in_width, kernel=1):
        layer(f'{key}.0', width, in_width, kernel, 1)
        norm(f'{key}.1', width)

    for stream, joints in JOINTS.items():
        conv(f'visual_backbone_keypoint.{stream}_input_map', BLOCKS[0][0], 3)
        frames, count = 400, len(joints)
        for number, (before, width, kernel, stride) in enumerate(BLOCKS):
            key = f'visual_backbone_keypoint.{stream}_graph_layers.{number}'
            state[f'{key}.atts'] = torch.zeros(1, HEADS, count, count)
            state[f'{key}.pes.pe'] = torch.zeros(()).expand(1, before, frames, count)
            state[f'{key}.alphas'] = torch.rand(1, HEADS, 1, 1) * 4 / count
            state[f'{key}.attention0s'] = torch.randn(1, HEADS, count, count) / count**0.5
            layer(f'{key}.in_nets', 2 * HEADS * width // 4, before, 1, 1)
            conv(f'{key}.out_nets', width, HEADS * before)
            conv(f'{key}.ff_nets', width, width)
            conv(f'{key}.out_nett', width, width, kernel)
            if before != width or stride > 1:
                for name, in_width in (('downs1', before), ('downs2', before), ('downt2', width)):
                    conv(f'{key}.{name}', width, in_width)
            frames //= stride
    for name, streams in READS.items():
        key = f'{name}_visual_head'
        layer(f'{key}.fc1', HIDDEN, len(streams.split()) * BLOCKS[-1][1])
        norm(f'{key}.bn1.norm', HIDDEN)
        state[f'{key}.pe.pe'] = torch.zeros(1, 5, HIDDEN)
        norm(f'{key}.feedforward.layer_norm', HIDDEN, batch=False)
        layer(f'{key}.feedforward.pwff_layer.0', 10, HIDDEN, 3)
        layer(f'{key}.feedforward.pwff_layer.3', HIDDEN, 10, 3)
        norm(f'{key}.layer_norm', HIDDEN, batch=False)
        layer(f'{key}.gloss_output_layer', classes, HIDDEN)
    return state


def save_as_mska(folder, state, glosses):
    """The checkpoint of a model that also translates, and its vocabulary."""
    model = {f'recognition_network.{key}': value for key, value in state.items()}
    model['translation_network.model.weight'] = torch.zeros(3)
    torch.save({'model': model, 'optimizer': {}, 'epoch': 99}, folder / 'best.pth')
    ids = {gloss: index for index, gloss in reversed(list(enumerate(['<si>', *glosses])))}
    (folder / 'gloss2ids.pkl').write_bytes(pickle.dumps(ids))
    return folder / 'best.pth', folder / 'gloss2ids.pkl'


def signer(frames, size=(210, 260)):
    """T×133×3 noise in pixels, with shoulders about where a corpus has them."""
    points = np.random.default_rng(frames).uniform(0.05, 1, (frames, 133, 3))
    points[:, 5:9, :2] = [(0.68, 0.45), (0.33, 0.46), (0.7, 0.7), (0.3, 0.7)]
    return (points * (*size, 1)).astype(np.float32)


def sample(points, gloss):
    return {'gloss': gloss, 'num_frames': len(points), 'keypoint': torch.as_tensor(points)}


def _positions(count, width):
    def entry(position, channel):
        angle = position / 10000 ** (channel // 2 * 2 / width)
        return math.cos(angle) if channel % 2 else math.sin(angle)

    return torch.tensor([[entry(p, c) for c in range(width)] for p in range(count)])


class Equations:
    """One clip, straight from the authors' keys. A stream's features are C×T×K."""

    def __init__(self, state):
        self.state = state

    def pair(self, key):
        return self.state[f'{key}.weight'], self.state[f'{key}.bias']

    def norm(self, key, x):
        statistics = self.state[f'{key}.running_mean'], self.state[f'{key}.running_var']
        return F.batch_norm(x[None], *statistics, *self.pair(key))[0]

    def conv(self, key, x, stride=1):
        if f'{key}.0.weight' not in self.state:
            return x
        weight, bias = self.pair(f'{key}.0')
        return self.norm(
            f'{key}.1', F.conv2d(x, weight, bias, (stride, 1), (weight.shape[2] // 2, 0))
        )

    def block(self, key, x, stride):
        width, frames, joints = x.shape
        placed = x + _positions(joints, width).T[:, None]
        projected = F.conv2d(placed, *self.pair(f'{key}.in_nets')).chunk(2 * HEADS)
        heads = []
        for head in range(HEADS):
            q, k = projected[head], projected[HEADS + head]
            terms = [q[c, t].outer(k[c, t]) for c, t in product(range(len(q)), range(frames))]
            attention = self.state[f'{key}.alphas'][0, head] * (sum(terms) / len(terms)).tanh()
            heads.append(x @ (attention + self.state[f'{key}.attention0s'][0, head]))
        y = self.conv(f'{key}.downs1', x) + self.conv(f'{key}.out_nets', torch.cat(heads))
        y = self.conv(f'{key}.downs2', x) + self.conv(f'{key}.ff_nets', F.leaky_relu(y, 0.1))
        y = F.leaky_relu(y, 0.1)
        z = self.conv(f'{key}.downt2', y, stride) + self.conv(f'{key}.out_nett', y, stride)
        return F.leaky_relu(z, 0.1)

    def head(self, key, x):
        x = self.norm(f'{key}.bn1.norm', F.linear(x, *self.pair(f'{key}.fc1')).T).T.relu()
        x = x + _positions(*x.shape)
        y = F.layer_norm(x, [HIDDEN], *self.pair(f'{key}.feedforward.layer_norm'), 1e-6).T
        y = F.conv1d(y, *self.pair(f'{key}.feedforward.pwff_layer.0'), padding=1).relu()
        y = F.conv1d(y, *self.pair(f'{key}.feedforward.pwff_layer.3'), padding=1).T
        x = F.layer_norm(x + y, [HIDDEN], *self.pair(f'{key}.layer_norm'), 1e-6)
        return F.linear(x, *self.pair(f'{key}.gloss_output_layer'))

    def logits(self, pixels, size=(210, 260)):
        """Those of each head, and of all four together, for T×133×3 points."""
        x, y, confidence = torch.as_tensor(pixels[: len(pixels) // 4 * 4]).unbind(dim=2)
        points = torch.stack([2 * x / size[0] - 1, 1 - 2 * y / size[1], confidence])
        features = {}
        for stream, joints in JOINTS.items():
            key = f'visual_backbone_keypoint.{stream}'
            x = F.leaky_relu(self.conv(f'{key}_input_map', points[..., joints]), 0.1)
            for number, (*_, stride) in enumerate(BLOCKS):
                x = self.block(f'{key}_graph_layers.{number}', x, stride)
            features[stream] = x.mean(dim=2).T
        heads = [
            self.head(f'{name}_visual_head', torch.cat([features[s] for s in streams.split()], 1))
            for name, streams in READS.items()
        ]
        return heads, sum(head.softmax(dim=1) for head in heads).log()
