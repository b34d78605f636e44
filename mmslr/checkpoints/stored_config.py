"""A checkpoint's config is data: it is stored as JSON, and vetted before it is built.

Unless the user trusts the file, it may name only harmless components: those that compute, and open
no files, import nothing and unpickle nothing.

A new component of mmslr needs no entry here if it lives in one of ``_PACKAGES``. If it takes a file
or a folder, annotate that argument with ``Path``, and a stored config cannot set it.
"""

import functools
import importlib.util
import inspect
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from mmslr.compat.mmaction import load_plugin
from mmslr.components import COMPONENTS, STAND_INS, find_class
from mmslr.safety import InputError
from mmslr.safety.errors import require_extra

TRUST_VARIABLE = 'MMSLR_TRUST_CHECKPOINTS'
TRUST_ADVICE = f'If you trust its author, pass --trust-checkpoint or set {TRUST_VARIABLE}=1.'

# MMAction2's transforms tell tuples from lists, and JSON does not.
_TUPLE = '__tuple__'
# These would import a module, switch to another package's registries, or run a member's config.
_IMPORTING_KEYS = ('custom_imports', '_scope_', 'config')

_PACKAGES = (
    'mmslr.datasets.',
    'mmslr.decoding.',
    'mmslr.engine.metrics.',
    'mmslr.models.',
    'mmslr.pose.estimators.',
    'mmslr.pose.mmpose.',
    'mmslr.pose.recovery.',
    'mmslr.recognition.steps.',
    'mmslr.recognition.streams.',
    'mmcv.cnn.bricks.',
    'torch.nn.modules.',
)

# By class name. Before adding one, read its source for files, downloads and imports.
_STOCK_CLASSES = {
    'backbones': """
        AAGCN C2D C3D MobileNetV2 MobileNetV2TSM MViT OmniResNet ResNet ResNet2Plus1d ResNet3d
        ResNet3dCSN ResNet3dLayer ResNet3dSlowFast ResNet3dSlowOnly ResNetTIN ResNetTSM
        RGBPoseConv3D STGCN SwinTransformer3D TANet TimeSformer UniFormer UniFormerV2
        VisionTransformer X3D
    """,
    'layers': """
        Conv2plus1d DividedSpatialAttentionWithNorm DividedTemporalAttentionWithNorm FFNWithNorm
        SubBatchNorm3D SyncBatchNorm TPN
    """,
    'heads and losses': """
        FeatureHead GCNHead I3DHead MViTHead RGBPoseHead SlowFastHead TimeSformerHead TPNHead
        TRNHead TSMHead TSNHead UniFormerHead X3DHead
        BCELossWithLogits CBFocalLoss CrossEntropyLoss NLLLoss
    """,
    'recognizers': """
        MMRecognizer3D Recognizer2D Recognizer3D RecognizerGCN
        ActionDataPreprocessor BaseDataPreprocessor ImgDataPreprocessor MultiModalDataPreprocessor
        CutmixBlending MixupBlending RandomBatchAugment
    """,
    'frame samplers': 'DenseSampleFrames SampleFrames UniformSample UniformSampleFrames',
    'picture transforms': """
        CenterCrop ColorJitter Flip Fuse MultiScaleCrop Normalize Pad RandomCrop RandomErasing
        RandomChoiceResize RandomFlip RandomGrayscale RandomRescale RandomResize RandomResizedCrop
        Resize TenCrop ThreeCrop TorchVisionWrapper
    """,
    'keypoint transforms': """
        GeneratePoseTarget GenSkeFeat JointToBone MergeSkeFeat PadTo PoseCompact PoseDecode
        PreNormalize2D PreNormalize3D ToMotion
    """,
    'other transforms': """
        Compose FormatGCNInput FormatShape KeyMapper PackActionInputs RandomApply RandomChoice
        ToTensor Transpose
    """,
    'testing': """
        AccMetric ConcatDataset ConfusionMatrix DefaultSampler Evaluator TestLoop
    """,
}
_STOCK = frozenset(' '.join(_STOCK_CLASSES.values()).split())
_STOCK_FILE_ARGUMENTS = {'OmniResNet': {'pretrain_2d'}, 'UniFormerHead': {'channel_map'}}

# These register components without the user's asking.
_LIBRARIES = ('mmslr', 'mmaction', 'mmcv', 'mmdet', 'mmengine', 'mmpose', 'torch', 'transformers')

# Some components hand such an argument to a registry, which imports any name that it lacks.
_TYPE_ARGUMENTS = ('_type', 'norm', 'act', 'padding_mode')
# MMEngine reads a file by its suffix, and these can run code.
_UNSAFE_SUFFIXES = ('.pkl', '.pickle', '.yaml', '.yml')


def config_to_json(config: Mapping[str, Any]) -> str:
    return json.dumps(_plain(config), ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if key not in _IMPORTING_KEYS}
    if isinstance(value, tuple):
        return {_TUPLE: [_plain(item) for item in value]}
    if isinstance(value, list | range):
        return [_plain(item) for item in value]
    if isinstance(value, type):
        return value.__name__
    if isinstance(value, Path):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f'The config holds {value!r}, which a checkpoint cannot store. Use numbers, text, lists, '
        'dicts and the names of registered components.'
    )


def config_from_json(text: str) -> dict[str, Any]:
    def restore(entries: dict[str, Any]) -> Any:
        if entries.keys() == {_TUPLE}:
            return tuple(entries[_TUPLE])
        return {key: value for key, value in entries.items() if key not in _IMPORTING_KEYS}

    return dict(json.loads(text, object_hook=restore))


def without_pretrained(config: Any) -> Any:
    """A copy of a config with no pretrained weights, for a model that will load trained ones."""
    if isinstance(config, list | tuple):
        return type(config)(without_pretrained(item) for item in config)
    if not isinstance(config, Mapping):
        return config
    # MMAction2's 3D backbones try to inflate 2D weights even when none are named.
    blanks = {'pretrained': None, 'pretrained2d': False, 'weights': None}
    if not str(config.get('type')).startswith('torchvision.'):
        del blanks['weights']
    return {
        key: blanks[key] if key in blanks else without_pretrained(value)
        for key, value in config.items()
        if key != 'init_cfg'
    }


def is_trusted() -> bool:
    return os.environ.get(TRUST_VARIABLE) == '1'


def vet_config(part: Any, where: object, trusted: bool = False) -> None:
    """Refuse a part of a stored config, unless building it only computes."""
    known, trusted = _components_for(part), trusted or is_trusted()
    for key, value, owners in _entries(part, known):
        if key == 'type' and not (isinstance(value, str) and value in known):
            if not (trusted and '.' in str(value)):
                raise InputError(
                    f'{where}: its config names {value!r}, which is not a registered component. '
                    'If it is your own, name its module with --import MODULE.'
                )
        elif trusted or not value:
            continue
        elif not isinstance(value, Mapping) and _names_a_file(key, owners):
            _refuse(where, f'{key}={value!r}', 'would open another file')
        elif isinstance(value, str) and value in known:
            is_built = key == 'type' or key.endswith(_TYPE_ARGUMENTS)
            if is_built and not all(map(is_harmless, known[value])):
                _refuse(where, repr(value), 'is not known to leave files and programs alone')
        elif isinstance(value, str) and _could_run_code(key, value):
            _refuse(where, repr(value), 'could fetch or run code')


def _is_users_own(component: Any) -> bool:
    """Whether a component is registered only because the user imported its module."""
    return component.__module__.partition('.')[0] not in _LIBRARIES


def is_harmless(component: Any) -> bool:
    if _is_users_own(component) or f'{component.__module__}.'.startswith(_PACKAGES):
        return True
    return not component.__module__.startswith('mmslr.') and component.__name__ in _STOCK


@functools.cache
def file_arguments(component: Any) -> set[str]:
    """A component's arguments that name a file or a folder, other than the test's manifest."""
    if not component.__module__.startswith('mmslr.'):
        return _STOCK_FILE_ARGUMENTS.get(component.__name__, set())
    names = set()
    # A subclass may hand its arguments on.
    for kind in inspect.getmro(component) if inspect.isclass(component) else ():
        annotations = getattr(vars(kind).get('__init__'), '__annotations__', {})
        names |= {name for name, annotation in annotations.items() if 'Path' in str(annotation)}
    return names - {'manifest'}


def _refuse(where: object, what: str, why: str) -> NoReturn:
    raise InputError(f'{where}: {what} in its config {why}, so it is refused. {TRUST_ADVICE}')


def _names_a_file(key: str, owners: list[Any]) -> bool:
    if any(map(_is_users_own, owners)):
        return False
    # An ensemble's member can be written as a file, though a saved one never is.
    # Every model of timm takes a checkpoint_path.
    is_checkpoint = key in ('checkpoint', 'checkpoint_path')
    return is_checkpoint or any(key in file_arguments(owner) for owner in owners)


def _could_run_code(key: str, value: str) -> bool:
    imports = key.endswith(_TYPE_ARGUMENTS) and _names_a_module(value)
    # As a value, a key's name would come back as a key from dict(pairs).
    is_key = value in ('type', *_IMPORTING_KEYS) or value.endswith('_type')
    return imports or is_key or '://' in value or value.endswith(_UNSAFE_SUFFIXES)


def _entries(part: Any, known: Mapping[str, list[Any]]) -> Iterator[tuple[str, Any, list[Any]]]:
    """Every value, with the nearest key above it and the component that it is given to."""
    pending: list[tuple[str, Any, list[Any]]] = [('', part, [])]
    while pending:
        key, value, owners = pending.pop()
        yield key, value, owners
        if isinstance(value, Mapping):
            if 'type' in value:
                owners = known.get(str(value['type']), [])
            pending.extend((str(name), item, owners) for name, item in value.items())
        elif isinstance(value, list | tuple):
            pending.extend((key, item, owners) for item in value)


def _names_a_module(name: str) -> bool:
    package = name.partition('.')[0]
    try:
        return importlib.util.find_spec(package) is not None
    except ValueError:  # loaded without a spec, as __main__ is
        return bool(package)


def _components_for(part: Any) -> dict[str, list[Any]]:
    """The components that a config might build, by name. Loads torch only if one needs it."""
    names = {str(value) for key, value, _ in _entries(part, {}) if key == 'type'}
    light = {name: find_class(name, STAND_INS, *COMPONENTS.values()) for name in names}
    if not all(light.values()):
        return _registered_components() | {name: [] for name in names if _is_timm_model(name)}
    return {name: [component] for name, component in light.items()}


def _is_timm_model(name: str) -> bool:
    """Only timm's own architectures: it also takes addresses, and would fetch what they name."""
    is_plain = re.fullmatch(r'timm\.\w+(\.[\w-]+)?', name)
    return bool(is_plain) and require_extra('timm', 'timm').is_model(name.removeprefix('timm.'))


def _registered_components() -> dict[str, list[Any]]:
    """Every component of every registry, by name.

    This reads the registries' tables, because ``Registry.get`` imports whatever it is asked for.
    """
    load_plugin()
    from mmaction import registry as mmaction_registry
    from mmengine.registry import Registry
    from torchvision import models

    known: dict[str, list[Any]] = defaultdict(list)
    # torchvision's image classifiers only compute. Its detectors download their backbones.
    known.update({f'torchvision.{name}': [] for name in models.list_models(models)})
    for registry in vars(mmaction_registry).values():
        # FUNCTION is empty, and the module that should fill it does not exist.
        while isinstance(registry, Registry) and registry is not mmaction_registry.FUNCTION:
            registry.import_from_location()
            for name, component in registry.module_dict.items():
                known[name].append(component)
                known[f'{registry.scope}.{name}'].append(component)
            registry = registry.parent
    return dict(known)
