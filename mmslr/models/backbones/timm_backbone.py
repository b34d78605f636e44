"""Any image model of timm as a backbone, cut into stages where it can be."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mmslr.checkpoints import load_state
from mmslr.checkpoints.weights import load_pretrained, timm_weights
from mmslr.models.backbones.base import FrameBackbone
from mmslr.safety import InputError
from mmslr.safety.errors import require_extra


class TimmBackbone(FrameBackbone):
    """A timm model without its classifier.

    One that is a plain chain of layers, as most CNNs and Swin are, has up to four stages. Any
    other, such as ViT, is one stage. Frames are resized for a model that takes only one size,
    unless its ``img_size`` is set to theirs.

    Args:
        name: timm's name for it, with or without the tag of its weights.
        pretrained: ``True`` for timm's weights, or a file, a URL or ``hf://REPOSITORY``.
        frozen_stages: Keep the stages up to this one as they were loaded.
        options: For ``timm.create_model``, such as ``img_size`` or ``drop_path_rate``.
    """

    def __init__(
        self,
        name: str,
        pretrained: bool | str | None = None,
        frozen_stages: int = 0,
        **options: Any,
    ) -> None:
        super().__init__()
        if not require_extra('timm', 'timm').is_model(name):
            raise InputError(f'timm has no model "{name}". Check model.backbone.type.')
        if 'checkpoint_path' in options:
            raise InputError('Name the weights in model.backbone.pretrained, not checkpoint_path.')
        self.pretrained = timm_weights(name) if pretrained is True else pretrained
        self.frozen_stages = frozen_stages
        self._name, self._options = name, {**options, 'num_classes': 0}
        self.network = _create(name, **self._options).eval()

        facts = self.network.pretrained_cfg
        size = options.get('img_size') or facts['input_size'][1:]
        self._size = (size, size) if isinstance(size, int) else tuple(size)
        self._resizes = facts.get('fixed_input_size') and not options.get('dynamic_img_size')
        self._channels_last = getattr(self.network, 'output_fmt', None) == 'NHWC'
        picture = torch.zeros(1, 3, *self._size)
        with torch.no_grad():
            self._gives_maps = _is_maps(self.network.forward_features(picture))
            self._stages = _find_stages(self.network, picture, self._channels_last)
        self.stage_channels = self.measure_channels(len(self._stages) or 1, self._size)
        self._freeze_unused(picture)
        for part in self._frozen_parts():
            part.requires_grad_(False)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        if stage == 1 and self._resizes and x.shape[2:] != self._size:
            x = nn.functional.interpolate(x, self._size, mode='bilinear')
        if not self._gives_maps:
            return self._token_maps(x)
        if not self._stages:
            x = self.network.forward_features(x)
        else:
            if stage > 1 and self._channels_last:
                x = x.permute(0, 2, 3, 1)
            for name in self._stages[stage - 1]:
                x = self.network.get_submodule(name)(x)
        return x.permute(0, 3, 1, 2) if self._channels_last else x

    def _token_maps(self, x: Tensor) -> Tensor:
        """A transformer's patch tokens as N×C×H×W, or N×C if timm cannot lay them out."""
        if not hasattr(self.network, 'forward_intermediates'):
            return self.network(x)
        return self.network.forward_intermediates(x, 1, norm=True, intermediates_only=True)[0]

    @torch.enable_grad()
    def _freeze_unused(self, picture: Tensor) -> None:
        """What is left of the classifier gets no gradient, which stops a distributed run."""
        self.eval()
        self(picture, torch.tensor([1])).sum().backward()
        for weight in self.parameters():
            weight.requires_grad_(weight.grad is not None)
        self.zero_grad()
        self.train()

    def _frozen_parts(self) -> list[nn.Module]:
        # The empty name is the whole network's.
        stages = (self._stages or [['']])[: max(self.frozen_stages, 0)]
        return [self.network.get_submodule(name) for names in stages for name in names]

    def train(self, mode: bool = True) -> 'TimmBackbone':
        super().train(mode)
        for part in self._frozen_parts():
            part.eval()
        return self

    def init_weights(self) -> None:
        """timm has made the random weights already."""
        if not self.pretrained:
            return
        classifiers = self.network.pretrained_cfg.get('classifier') or ()
        names = (classifiers,) if isinstance(classifiers, str) else classifiers
        state = load_pretrained(self.pretrained)
        state = {key: state[key] for key in state if key.rpartition('.')[0] not in names}
        # timm fits the weights to another img_size. With no classes to drop, it loads strictly.
        source = {'state_dict': state, 'num_classes': 0, 'label_offset': 0}
        options = {**self._options, 'pretrained': True, 'pretrained_cfg_overlay': source}
        try:
            trained = _create(self._name, **options)
        except (RuntimeError, KeyError) as error:
            raise InputError(
                f"{self.pretrained} does not hold the weights of timm's {self._name}. Correct "
                'model.backbone.pretrained, or set it to True.'
            ) from error
        load_state(self.network, trained.state_dict(), self.pretrained)


def _create(name: str, **options: Any) -> Any:
    """The model, with each BatchNorm apart from its activation.

    timm joins the two in a subclass of BatchNorm, and converting that to SyncBN or folding it into
    a convolution would drop the activation.
    """
    import timm

    network = timm.create_model(name, **options)
    for path, joined in list(network.named_modules()):
        if isinstance(joined, timm.layers.BatchNormAct2d):
            norm = nn.BatchNorm2d(joined.num_features, joined.eps, joined.momentum, joined.affine)
            norm.load_state_dict(joined.state_dict())
            parent, _, child = path.rpartition('.')
            apart = nn.Sequential(norm, joined.drop, joined.act)
            setattr(network.get_submodule(parent), child, apart)
    return network


class _Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    output: Any


def _find_stages(network: Any, picture: Tensor, channels_last: bool) -> list[list[str]]:
    """The names of each stage's layers. There are none if the model cannot be cut."""
    chain = _find_chain(network, picture)
    if not chain:
        return []
    # timm lists the last layer of each resolution. The last stage runs on to the chain's end.
    stages, start = [], 0
    for feature in list(getattr(network, 'feature_info', ()))[-4:-1]:
        prefix = f'{feature["module"]}.'
        inside = [n for n, call in enumerate(chain) if f'{call.name}.'.startswith(prefix)]
        if not inside or inside[-1] < start:
            return []
        maps = chain[inside[-1]].output
        if not _is_maps(maps) or maps.shape[3 if channels_last else 1] != feature['num_chs']:
            return []
        stages.append(chain[start : inside[-1] + 1])
        start = inside[-1] + 1
    return [[call.name for call in stage] for stage in [*stages, chain[start:]]]


def _find_chain(network: Any, picture: Tensor) -> list[_Call]:
    """The layers that ``forward_features`` calls, if each takes just what the last one gave."""
    calls = []
    names = {layer: name for name, layer in _layers(network)}

    def record(layer: nn.Module, arguments: Any, keywords: Any, output: Any) -> None:
        calls.append(_Call(names[layer], (*arguments, *keywords.values()), output))

    with ExitStack() as hooks:
        for layer in names:
            hooks.enter_context(layer.register_forward_hook(record, with_kwargs=True))
        features = network.forward_features(picture)
    x = picture
    for call in calls:
        if len(call.arguments) != 1 or call.arguments[0] is not x:
            return []
        x = call.output
    return calls if x is features and _is_maps(features) else []


def _is_maps(output: Any) -> bool:
    return isinstance(output, Tensor) and output.ndim == 4


def _layers(module: nn.Module, prefix: str = '') -> Iterator[tuple[str, nn.Module]]:
    """A module's children, with plain containers opened."""
    for name, child in module.named_children():
        if type(child) in (nn.Sequential, nn.ModuleList):
            yield from _layers(child, f'{prefix}{name}.')
        else:
            yield f'{prefix}{name}', child
