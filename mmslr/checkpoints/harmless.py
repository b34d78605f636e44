"""The components that a stored config may name: those that compute, and touch nothing else.

A new component of mmslr needs no entry here if it lives in one of ``_PACKAGES``. If it takes a file
or a folder, annotate that argument with ``Path``, and a stored config cannot set it.
"""

import functools
import inspect
from typing import Any

_PACKAGES = (
    'mmslr.datasets.',
    'mmslr.decoding.',
    'mmslr.evaluation.',
    'mmslr.inference.stock_steps.',
    'mmslr.models.',
    'mmslr.pose.estimators.',
    'mmslr.pose.recovery.rig_fit.',
    'mmslr.rendering.',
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


def is_users_own(component: Any) -> bool:
    """It is there only because the user imported its module."""
    return component.__module__.partition('.')[0] not in _LIBRARIES


def is_harmless(component: Any) -> bool:
    if is_users_own(component) or f'{component.__module__}.'.startswith(_PACKAGES):
        return True
    return not component.__module__.startswith('mmslr.') and component.__name__ in _STOCK


@functools.cache
def file_arguments(component: Any) -> set[str]:
    """Those that name a file or a folder, except the corpus that a test is about."""
    if not component.__module__.startswith('mmslr.'):
        return _STOCK_FILE_ARGUMENTS.get(component.__name__, set())
    names = set()
    # A subclass may hand its arguments on.
    for kind in inspect.getmro(component) if inspect.isclass(component) else ():
        annotations = getattr(vars(kind).get('__init__'), '__annotations__', {})
        names |= {name for name, annotation in annotations.items() if 'Path' in str(annotation)}
    return names - {'manifest'}
