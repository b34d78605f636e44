from mmslr.models.backbones.base import FrameBackbone
from mmslr.models.backbones.image import ImageBackbone, build_frame_backbone
from mmslr.models.backbones.keypoint_mlp import KeypointMLP
from mmslr.models.backbones.landmark_encoder import LandmarkEncoder
from mmslr.models.backbones.part_graph import PartGraphEncoder
from mmslr.models.backbones.patch_resnet import PatchResNet
from mmslr.models.backbones.raw_keypoints import RawKeypoints
from mmslr.models.backbones.resnet import FrameResNet
from mmslr.models.backbones.sen import SENResNet
from mmslr.models.backbones.sign_encoder import SignEncoder
from mmslr.models.backbones.swin import FusedSwinTransformer3D

__all__ = [
    'FrameBackbone',
    'FrameResNet',
    'FusedSwinTransformer3D',
    'ImageBackbone',
    'KeypointMLP',
    'LandmarkEncoder',
    'PartGraphEncoder',
    'PatchResNet',
    'RawKeypoints',
    'SENResNet',
    'SignEncoder',
    'build_frame_backbone',
]
