"""MMTLB, C2SLR and HSTE as loops over their equations, for one clip."""

import math

import torch


def randomize(module):
    """No weight stays at zero or one, and BatchNorm gets statistics of its own."""
    torch.manual_seed(0)
    for name, value in module.state_dict().items():
        if name.endswith('running_var'):
            value.uniform_(0.5, 1.5)
        elif value.is_floating_point():
            value.add_(0.2 * torch.randn_like(value))
    return module.double().eval()


def convolve(x, conv):
    """A plain or depthwise ``Conv1d`` of S×D steps, with zeros beyond both ends."""
    half, rows = conv.kernel_size[0] // 2, []
    for step in range(len(x)):
        total = 0 if conv.bias is None else conv.bias
        for other in range(max(step - half, 0), min(step + half + 1, len(x))):
            tap = conv.weight[:, :, other - step + half]
            total = total + (tap @ x[other] if conv.groups == 1 else tap[:, 0] * x[other])
        rows.append(total)
    return torch.stack(rows)


def positions(x):
    """S×D steps plus the Transformer's encoding of their places."""
    x = x.clone()
    for step in range(len(x)):
        for channel in range(x.shape[1]):
            angle = step / 10000 ** (channel // 2 * 2 / x.shape[1])
            x[step, channel] += math.cos(angle) if channel % 2 else math.sin(angle)
    return x


def head_network(branch, x):
    x = positions(branch.project.norm(branch.project.layer(x)).relu())
    hidden = convolve(branch.norm_before(x), branch.expand).relu()
    return branch.norm_after(x + convolve(hidden, branch.reduce))


def extension_shift(neck, clip, dilation):
    shifted = torch.zeros_like(clip)
    for frame in range(len(clip)):
        for tap, other in enumerate((frame - dilation, frame, frame + dilation)):
            if 0 <= other < len(clip):
                shifted[frame] += neck.shift.weight[:, 0, tap, :, None] * clip[other]
    return clip + neck.alpha * shifted


def lift_pool(lift, x):
    def filtered(layers, x):
        return convolve(convolve(x, layers[0]).relu(), layers[2]).tanh()

    def gated(gate, x):
        g = convolve(x, gate.conv)
        g = (g - g.mean(dim=0)) / (g.var(dim=0, correction=0) + 1e-5).sqrt()
        return x + x * ((gate.scale.T * g + gate.shift.T).sigmoid() - 0.5)

    difference = x[1::2] - filtered(lift.predict, x[::2])
    approximation = x[::2] + filtered(lift.update, difference)
    return gated(lift.approximation_gate, approximation) + gated(lift.difference_gate, difference)


def attention_mask(neck, frame):
    weights = torch.stack([channel.mean() for channel in frame]).softmax(dim=0)
    mean = sum(weight * channel for weight, channel in zip(weights, frame, strict=True))
    padded = torch.nn.functional.pad(torch.stack([frame.max(dim=0).values, mean]), (3, 3, 3, 3))
    conv, norm, _ = neck.mask
    sums = torch.zeros_like(mean)
    for row in range(mean.shape[0]):
        for column in range(mean.shape[1]):
            sums[row, column] = (
                conv.weight[0] * padded[:, row : row + 7, column : column + 7]
            ).sum()
    return norm(sums[None, None])[0, 0].sigmoid()


def local_attention(block, x, window):
    normalized, width = block.norm(x), block.head_channels
    queries = convolve(block.query(normalized), block.query_context)
    keys, values = block.key(normalized), block.value(normalized)
    taken = torch.zeros_like(x)
    for head in range(block.num_heads):
        own = slice(head * width, (head + 1) * width)
        for i in range(len(x)):
            scores, offers = [], []
            for j in range(len(x)):
                relative = max(-16, min(j - i, 16)) + 16
                key = keys[j, own] + block.relative_keys.weight[relative]
                bias = (j - i) ** 2 / (2 * (window / 2) ** 2)
                scores.append(queries[i, own] @ key / math.sqrt(width) - bias)
                offers.append(values[j, own] + block.relative_values.weight[relative])
            taken[i, own] = torch.stack(scores).softmax(dim=0) @ torch.stack(offers)
    return x + block.merge(taken)


def conv_block(block, x):
    return x + convolve(block.norm(x), block.conv).relu()


def local_transformer(model, x, window):
    _, *blocks, norm = model.layers
    for conv, attention, feed in zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True):
        x = local_attention(attention, conv_block(conv, x), window)
        x = x + feed.reduce(feed.expand(feed.norm(x)).relu())
    return norm(x)


def sentence_embedding(embed, clip):
    x = positions(torch.cat([embed.token, clip]))
    x[1:] = conv_block(embed.conv, x[1:])
    return embed.norm(embed.layer(x))[0]
