"""SignGraph's keys, and its two graphs cell by cell."""

import math
from itertools import product

import torch

# For each stage: how its keys end, and the neighbours of a cell.
STAGES = {3: ('', 3), 4: ('2', 4)}


def graph_shapes(widths):
    shapes = {'conv2d.alpha': (4,)}
    for stage, (suffix, _) in STAGES.items():
        c = widths[stage - 1]
        local, temporal = f'conv2d.localG{suffix}', f'conv2d.temporalG{suffix}'
        kernels = {
            f'{local}.fc1': (c, c, 1, 1),
            f'{local}.graph_conv.gconv.nn': (2 * c, c // 2, 1, 1),
            f'{local}.fc2': (c, 2 * c, 1, 1),
            f'{temporal}.down_conv': (c, c, 3, 1, 1),
            f'{temporal}.up_conv': (c, c, 3, 1, 1),
        }
        for key, shape in kernels.items():
            shapes[f'{key}.0.weight'] = shape
            if key.startswith(local):
                shapes[f'{key}.0.bias'] = shape[:1]
            for name, value in torch.nn.BatchNorm1d(shape[0]).state_dict().items():
                shapes[f'{key}.1.{name}'] = value.shape
        shapes[f'{local}.relative_pos'] = (1, 49, 49)
        shapes |= {f'{temporal}.gconv.lin.weight': (c, c), f'{temporal}.gconv.bias': (c,)}
    return shapes


def sign_graphs(equations, stage, x, pairs, nearest):
    """Both graphs of a stage, for one clip as a 1×C×T×H×W volume."""

    def layer(key, x):
        return equations.norm(f'{key}.1', equations.conv(f'{key}.0', x))

    (suffix, neighbours), state = STAGES[stage], equations.state
    alphas = state['conv2d.alpha'][2 * (stage - 3) :]
    x = x + alphas[0] * _local(layer, f'conv2d.localG{suffix}', x, neighbours)
    return x + alphas[1] * _temporal(layer, state, f'conv2d.temporalG{suffix}', x, pairs, nearest)


def _local(layer, key, x, neighbours):
    h = layer(f'{key}.fc1', x)[0]
    channels, frames, height, width = h.shape
    cells = list(product(range(height), range(width)))
    rates = [10000 ** (-d / (channels // 4)) for d in range(channels // 4)]
    likeness = {
        (i, j): sum(math.cos(r * (i[0] - j[0])) + math.cos(r * (i[1] - j[1])) for r in rates)
        for i, j in product(cells, cells)
    }
    out = torch.zeros(1, 2 * channels, frames, height, width)
    for t, i in product(range(frames), cells):
        features = {cell: h[:, t, cell[0], cell[1]] for cell in cells}
        own = features[i]
        distances = {
            j: (own / own.norm() - other / other.norm()).square().sum().item()
            - 2 * likeness[i, j] / channels
            for j, other in features.items()
        }
        near = sorted(cells, key=distances.get)[:neighbours]
        edges = torch.stack([torch.cat([own, features[j] - own]) for j in near], dim=1)
        messages = layer(f'{key}.graph_conv.gconv.nn', edges[None, ..., None, None]).relu()
        out[0, :, t, i[0], i[1]] = messages[0, :, :, 0, 0].amax(dim=1)
    return layer(f'{key}.fc2', out)


def _temporal(layer, state, key, x, pairs, nearest):
    h = layer(f'{key}.down_conv', x)[0].flatten(2).permute(1, 2, 0)
    frames, cells = range(h.shape[0]), range(h.shape[1])
    joined = {node: [node] for node in product(frames, cells)}
    for t in frames[:-1]:
        edges = [((t, i), (t + 1, j)) for i, j in product(cells, cells)]
        if nearest:
            edges.sort(key=lambda edge: (h[edge[0]] - h[edge[1]]).norm().item())
        for first, second in edges[:pairs]:
            joined[first].append(second)
            joined[second].append(first)
    out = torch.zeros_like(h)
    for node, others in joined.items():
        mixed = sum(h[other] / math.sqrt(len(others) * len(joined[other])) for other in others)
        out[node] = state[f'{key}.gconv.lin.weight'] @ mixed + state[f'{key}.gconv.bias']
    return layer(f'{key}.up_conv', out.permute(2, 0, 1).reshape(x.shape))
