"""From a backbone's config to a ``FrameBackbone``, whichever library it comes from."""

from collections.abc import Mapping
from typing import Any

import torchvision
from mmaction.models import (
    X3D,
    MobileNetV2TSM,
    ResNet2Plus1d,
    ResNet3d,
    ResNet3dCSN,
    ResNetTSM,
    SwinTransformer3D,
)
from mmaction.registry import MODELS
from torch import nn

from mmslr.checkpoints.building import component_class
from mmslr.models.backbones.base import TORCHVISION_CLASSIFIERS, FrameBackbone, ImageBackbone
from mmslr.models.backbones.swin import FusedSwinTransformer3D
from mmslr.models.backbones.timm_backbone import TimmBackbone
from mmslr.models.backbones.video import VideoBackbone
from mmslr.models.backbones.video_swin import VideoSwinBackbone
from mmslr.safety import InputError

_FIXED_LENGTH = 'is built for clips of one length'
_WHOLE_CLIP = 'joins frames and attends over a whole clip'
_SKELETONS = "reads MMAction2's batches of skeletons"
# MMAction2's backbones that cannot give a feature for each frame: why, and what is closest.
_UNFIT = {
    'AAGCN': (_SKELETONS, 'PartGraphEncoder'),
    'C2D': ('pools four frames into one', 'ResNet'),
    'C3D': (_FIXED_LENGTH, 'ResNet3d'),
    'MViT': (_FIXED_LENGTH, 'SwinTransformer3D'),
    'MobileOneTSM': (_FIXED_LENGTH, 'MobileNetV2TSM'),
    'OmniResNet': ('is made for training on pictures and videos at once', 'ResNet3dSlowOnly'),
    'RGBPoseConv3D': ('reads pictures and heatmaps at two rates', 'a TwoStreamRecognizer'),
    'ResNet3dLayer': ('is only one stage of a network', 'ResNet3d'),
    'ResNet3dSlowFast': ('has two pathways at different frame rates', 'ResNet3dSlowOnly'),
    'ResNetAudio': ('reads sound', 'ResNet'),
    'ResNetTIN': (_FIXED_LENGTH, 'ResNetTSM'),
    'STGCN': (_SKELETONS, 'PartGraphEncoder'),
    'TANet': (_FIXED_LENGTH, 'ResNetTSM'),
    'TimeSformer': (_FIXED_LENGTH, 'timm.vit_base_patch16_224'),
    'UniFormer': (_WHOLE_CLIP, 'SwinTransformer3D'),
    'UniFormerV2': (_FIXED_LENGTH, 'SwinTransformer3D'),
    'VisionTransformer': (_WHOLE_CLIP, 'timm.vit_base_patch16_224'),
}


def build_frame_backbone(config: Mapping[str, Any]) -> FrameBackbone:
    """Build a registered backbone, or ``torchvision.NAME`` or ``timm.NAME`` as in MMAction2."""
    options = dict(config)
    library, _, name = str(options['type']).partition('.')
    is_registered = library not in ('timm', 'torchvision')
    kind = component_class(options, MODELS) if is_registered else None
    if is_registered and not _is_foreign(kind):
        network = MODELS.build(options)
        return network if isinstance(network, FrameBackbone) else ImageBackbone(network)
    del options['type']
    try:
        if library == 'timm':
            # MMAction2 is told the layout of a model's output. Here it is found.
            options.pop('feature_shape', None)
            return TimmBackbone(name, **options)
        if library == 'torchvision':
            return _build_torchvision(name, **options)
        return _build_video(kind, options)
    except InputError:
        raise
    # These libraries check their arguments in all of these ways.
    except (TypeError, ValueError, KeyError, AttributeError, AssertionError, RuntimeError) as error:
        raise InputError(
            f'The backbone {config["type"]} cannot be built from {options} '
            f'({type(error).__name__}: {error}). Correct model.backbone. With _delete_=True, it '
            "inherits no arguments from the base config's backbone."
        ) from error


def _is_foreign(kind: Any) -> bool:
    """Whether a class is one of MMAction2's backbones for something other than pictures."""
    if not isinstance(kind, type):
        return False
    is_video = issubclass(kind, ResNetTSM | MobileNetV2TSM | ResNet3d | X3D | SwinTransformer3D)
    return is_video or _unfit_base(kind) is not None


def _unfit_base(kind: type) -> str | None:
    stock = (base.__name__ for base in kind.__mro__ if base.__module__.startswith('mmaction.'))
    return next((name for name in stock if name in _UNFIT), None)


def _build_torchvision(name: str, pretrained: Any = None, **options: Any) -> FrameBackbone:
    if name not in torchvision.models.list_models(torchvision.models):
        raise InputError(f'torchvision has no image model "{name}". Check model.backbone.type.')
    network = torchvision.models.get_model(name, **options)
    for classifier in TORCHVISION_CLASSIFIERS:
        if hasattr(network, classifier):
            setattr(network, classifier, nn.Identity())
    return ImageBackbone(network, f'torchvision://{name}' if pretrained is True else pretrained)


def _build_video(kind: Any, options: Mapping[str, Any]) -> FrameBackbone:
    if unfit := _unfit_base(kind):
        reason, closest = _UNFIT[unfit]
        raise InputError(
            f'The backbone {kind.__name__} {reason}, and this recognizer needs a feature for '
            f'each frame of a clip of any length. Use {closest} instead.'
        )
    if kind is SwinTransformer3D:
        kind = FusedSwinTransformer3D
    if not kind.forward.__module__.startswith(('mmaction.', 'mmslr.')):
        raise InputError(
            f'The backbone {kind.__name__} has a `forward` of its own, which running it stage by '
            'stage would skip. Make it a subclass of FrameBackbone.'
        )
    options = {'type': kind, **_video_defaults(kind, options), **options}
    _refuse_strides_in_time(kind, options)
    if issubclass(kind, SwinTransformer3D):
        # Only the last stage's output is normalised, which is what out_indices selects.
        options.pop('out_indices', None)
        return VideoSwinBackbone(MODELS.build(options))
    return VideoBackbone(MODELS.build(options))


def _video_defaults(kind: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Where MMAction2's own defaults would drop frames, or fail."""
    defaults: dict[str, Any] = {'pretrained': None}
    if not options.get('pretrained') and not issubclass(kind, X3D):
        defaults['pretrained2d'] = False
    if issubclass(kind, ResNet3d):
        defaults['with_pool2'] = False
    if issubclass(kind, ResNet3dCSN):
        defaults['temporal_strides'] = (1,) * options.get('num_stages', 4)
    if issubclass(kind, ResNet2Plus1d):
        defaults.update(pretrained2d=False, conv_cfg={'type': 'Conv2plus1d'})
    return defaults


def _refuse_strides_in_time(kind: Any, options: Mapping[str, Any]) -> None:
    remedies = [f'{key}=False' for key in ('temporal_pool', 'with_pool2') if options.get(key)]
    remedies += [f'{k}=1' for k in ('conv1_stride_t', 'pool1_stride_t') if options.get(k, 1) != 1]
    if any(stride != 1 for stride in options.get('temporal_strides', ())):
        remedies.append(f'temporal_strides={(1,) * len(options["temporal_strides"])}')
    if remedies:
        raise InputError(
            f'This {kind.__name__} strides in time, and the recognizer needs a feature for each '
            f'frame. In model.backbone, set {", ".join(remedies)}. The same weights fit. To spare '
            "work, raise the config's frame_interval."
        )
