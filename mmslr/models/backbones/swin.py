"""Video Swin with fused attention, and the inflation of 2D Swin weights to fit it."""

import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import Any

import torch
from mmaction.models.backbones.swin import (
    SwinTransformer3D,
    SwinTransformerBlock3D,
    get_window_size,
)
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from mmslr.checkpoints import load_state
from mmslr.checkpoints.weights import fetch_pretrained, load_weights_file
from mmslr.safety import InputError

Triple = tuple[int, int, int]

# From the names of transformers to those of the original release, in this order.
_RENAMES = (
    (r'^swin\.(encoder\.)?', ''),
    (r'^embeddings\.patch_embeddings\.projection', 'patch_embed.proj'),
    (r'^embeddings\.norm', 'patch_embed.norm'),
    (r'^layernorm\.', 'norm.'),
    (r'layernorm_before', 'norm1'),
    (r'layernorm_after', 'norm2'),
    (r'attention\.self', 'attn'),
    (r'attention\.output\.dense', 'attn.proj'),
    (r'intermediate\.dense', 'mlp.fc1'),
    (r'output\.dense', 'mlp.fc2'),
)

# This many values still fit a CPU's cache after the MLP widens them fourfold.
_PIECE_NUMBERS = 600_000


@MODELS.register_module()
class FusedSwinTransformer3D(SwinTransformer3D):
    """MMAction2's ``SwinTransformer3D``, with the same arguments, weights and results.

    Args:
        args, kwargs: MMAction2's. ``pretrained`` may also name 2D weights with the key names of
            transformers, or be ``None``.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'torch.meshgrid')  # MMAction2 omits an argument
            super().__init__(*args, **kwargs)
        for layer in self.layers:
            layer.blocks = nn.Sequential(*map(_FusedSwinBlock, layer.blocks))
        self._freeze_stages()

    def init_weights(self) -> None:
        BaseModule.init_weights(self)
        if not self.pretrained:
            return
        content = load_weights_file(fetch_pretrained(self.pretrained))
        state = content.get('model', content.get('state_dict', content))
        if self.pretrained2d:
            state = _inflate_swin(state, self.state_dict(), self.window_size, self.pretrained)
        else:
            state = {k.removeprefix('backbone.'): v for k, v in state.items() if 'head.' not in k}
        load_state(self, state, self.pretrained)

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, ...]:
        """From B×C×T×H×W pictures to smaller maps of that form for each of ``out_indices``."""
        x = self.pos_drop(self.patch_embed(x)).permute(0, 2, 3, 4, 1).contiguous()
        outputs = []
        for index, layer in enumerate(self.layers):
            before = layer.blocks(x)
            x = layer.downsample(before) if layer.downsample else before
            if index in self.out_indices:
                output = getattr(self, f'norm{index}')(x if self.out_after_downsample else before)
                outputs.append(output.permute(0, 4, 1, 2, 3).contiguous())
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


@dataclass(frozen=True, eq=False)
class _WindowPlan:
    """Padding, shifting and partitioning, as one reordering of the D·H·W tokens.

    The mask of a shifted window only keeps its regions apart. So each region is a smaller window
    of its own, which needs no mask and less arithmetic. Windows of one shape form a group.

    Attributes:
        order: The tokens by group and window. Padding has the index D·H·W.
        inverse: Where each real token is in ``order``.
        sizes: Each group's share of ``order``.
        places: For each group, where a window's tokens lie in the whole window.
    """

    order: Tensor
    inverse: Tensor
    sizes: tuple[int, ...]
    places: tuple[Tensor, ...]


class _FusedSwinBlock(nn.Module):
    """Equations 1–2, or 3–4 with a shift, on the modules of one of MMAction2's blocks."""

    def __init__(self, block: SwinTransformerBlock3D) -> None:
        super().__init__()
        self.norm1, self.attn, self.drop_path = block.norm1, block.attn, block.drop_path
        self.norm2, self.mlp = block.norm2, block.mlp
        self.window, self.shift = tuple(block.window_size), tuple(block.shift_size)
        self.with_cp = block.with_cp
        self._cached: tuple[_WindowPlan, Tensor, list[Tensor]] | None = None

    def forward(self, x: Tensor) -> Tensor:
        """From and to B×T×H×W×C."""
        plan = _plan_windows(tuple(map(int, x.shape[1:4])), self.window, self.shift, x.device)
        tokens = x.flatten(1, 3)
        for branch in (partial(self._attend, plan), self._feed_forward):
            if self.with_cp and self.training:
                branch = partial(checkpoint, branch, use_reentrant=False)
            tokens = tokens + self.drop_path(branch(tokens))
        return tokens.view_as(x)

    def _feed_forward(self, tokens: Tensor) -> Tensor:
        rows = _in_pieces(lambda piece: self.mlp(self.norm2(piece)), tokens.flatten(0, 1))
        return rows.view_as(tokens)

    def _attend(self, plan: _WindowPlan, tokens: Tensor) -> Tensor:
        batch, count, channels = tokens.shape
        tokens = self.norm1(tokens)
        if len(plan.order) > count:
            tokens = F.pad(tokens, (0, 0, 0, 1))
        groups = tokens.index_select(1, plan.order).split(plan.sizes, dim=1)
        attended = []
        for group, bias in zip(groups, self._biases(plan), strict=True):
            windows = group.reshape(-1, bias.shape[-1], channels)
            windows = _in_pieces(partial(self._attend_within, bias), windows)
            attended.append(windows.view(batch, -1, channels))
        return torch.cat(attended, dim=1).index_select(1, plan.inverse)

    def _attend_within(self, bias: Tensor, windows: Tensor) -> Tensor:
        attn = self.attn
        qkv = attn.qkv(windows).unflatten(2, (3, attn.num_heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = qkv
        dropout = attn.attn_drop.p if self.training else 0.0
        heads = F.scaled_dot_product_attention(
            query, key, value, bias.to(qkv.dtype), dropout_p=dropout, scale=attn.scale
        )
        return attn.proj_drop(attn.proj(heads.transpose(1, 2).flatten(2)))

    def _biases(self, plan: _WindowPlan) -> list[Tensor]:
        """Each group's 1×heads×tokens×tokens position bias, kept until the table changes."""
        table = self.attn.relative_position_bias_table
        # An exported file holds the small table, and not the biases.
        if table.requires_grad and torch.is_grad_enabled() or torch.jit.is_tracing():
            self._cached = None
            return self._gather_biases(plan, table)
        # By value, since an EMA hook swaps weights without changing their version.
        if not (self._cached and self._cached[0] is plan and torch.equal(self._cached[1], table)):
            with torch.inference_mode(False), torch.no_grad():
                self._cached = plan, table.clone(), self._gather_biases(plan, table)
        return self._cached[2]

    def _gather_biases(self, plan: _WindowPlan, table: Tensor) -> list[Tensor]:
        offsets, by_head = self.attn.relative_position_index, table.T.contiguous()
        pairs = (offsets[places][:, places] for places in plan.places)
        return [by_head.index_select(1, pair.flatten()).view(1, -1, *pair.shape) for pair in pairs]


def _in_pieces(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """A CPU is faster on pieces that stay in its cache. A GPU wants them all at once."""
    size = max(1, _PIECE_NUMBERS // rows[0].numel())
    if rows.device.type != 'cpu' or torch.jit.is_tracing() or len(rows) <= size:
        return function(rows)
    return torch.cat([function(piece) for piece in rows.split(size)])


@lru_cache(maxsize=64)
@torch.inference_mode(False)  # a plan that was made in a test may later serve training
def _plan_windows(grid: Triple, window: Triple, shift: Triple, device: torch.device) -> _WindowPlan:
    window, shift = get_window_size(grid, window, shift)
    count = grid[0] * grid[1] * grid[2]
    axes = [(-(-size // side), side) for size, side in zip(grid, window, strict=True)]
    tokens = torch.full([windows * side for windows, side in axes], count)
    tokens[: grid[0], : grid[1], : grid[2]] = torch.arange(count).view(grid)
    tokens = tokens.roll([-step for step in shift], (0, 1, 2))
    # Three axes that choose a window, and then three within it.
    tokens = tokens.view(*axes[0], *axes[1], *axes[2]).permute(0, 2, 4, 1, 3, 5)
    whole = torch.arange(window[0] * window[1] * window[2]).view(window)

    groups, places = [], []
    for regions in product(*map(_axis_regions, window, shift)):
        which, within = zip(*regions, strict=True)
        groups.append(tokens[(*which, *within)].flatten())
        places.append(whole[within].flatten().to(device))
    order = torch.cat(groups)
    sizes = tuple(map(len, groups))
    return _WindowPlan(order.to(device), order.argsort()[:count].to(device), sizes, tuple(places))


def _axis_regions(side: int, shift: int) -> list[tuple[slice, slice]]:
    """Along one axis: some windows, and a span within them. A shift cuts the last one in two."""
    everything, last = slice(None), slice(-1, None)
    if not shift:
        return [(everything, everything)]
    return [(slice(-1), everything), (last, slice(-shift)), (last, slice(-shift, None))]


def _inflate_swin(
    state_2d: Mapping[str, Tensor], own: Mapping[str, Tensor], window: Sequence[int], where: str
) -> dict[str, Tensor]:
    """Fill the 3D state ``own`` from 2D weights, so that a still video gives the 2D features."""
    state_2d = _original_names(state_2d)
    state = dict(own)
    for key, fresh in own.items():
        # Only the last stage has a norm of its own in a Swin for pictures.
        if key.endswith('position_index') or re.match(r'norm[012]\.', key):
            continue
        value = state_2d.get(re.sub(r'^norm3\.', 'norm.', key))
        if value is not None and key == 'patch_embed.proj.weight' and value.ndim == 4:
            value = _inflate_patches(value, channels=fresh.shape[1], frames=fresh.shape[2])
        elif value is not None and key.endswith('bias_table'):
            value = _inflate_bias(value, window)
        if value is None or value.shape != fresh.shape:
            raise InputError(
                f'{where} has no 2D weights that fit {key}. Name a Swin of the same size, or set '
                'pretrained2d=False if these are the weights of a video model.'
            )
        state[key] = value
    return state


def _original_names(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for key, value in state.items():
        for pattern, replacement in _RENAMES:
            key = re.sub(pattern, replacement, key)
        renamed[key] = value
    for key in [key for key in renamed if '.query.' in key]:
        parts = [renamed.pop(key.replace('query', name)) for name in ('query', 'key', 'value')]
        renamed[key.replace('query', 'qkv')] = torch.cat(parts)
    return renamed


def _inflate_patches(filters: Tensor, channels: int, frames: int) -> Tensor:
    """A channel beyond RGB, such as depth, starts with no effect."""
    filters = F.pad(filters, (0, 0, 0, 0, 0, channels - filters.shape[1]))
    return filters[:, :, None].repeat(1, 1, frames, 1, 1) / frames


def _inflate_bias(table: Tensor, window: Sequence[int]) -> Tensor:
    side = math.isqrt(len(table))
    offsets = [2 * size - 1 for size in window]
    square = table[: side * side].T.reshape(1, -1, side, side)
    if offsets[1:] != [side, side]:
        square = F.interpolate(square, offsets[1:], mode='bicubic')
    return square[0].flatten(1).T.repeat(offsets[0], 1)
