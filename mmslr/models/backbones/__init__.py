from mmslr.models.backbones.base import FrameBackbone
from mmslr.models.backbones.building import build_frame_backbone
from mmslr.models.backbones.keypoints import KeypointMLP, PartGraphEncoder, RawKeypoints
from mmslr.models.backbones.landmark_encoder import LandmarkEncoder
from mmslr.models.backbones.resnet import FrameResNet, PatchResNet
from mmslr.models.backbones.s3d import FrameS3D
from mmslr.models.backbones.sen import SENResNet
from mmslr.models.backbones.sign_encoder import SignEncoder
from mmslr.models.backbones.swin import FusedSwinTransformer3D
from mmslr.models.backbones.vgg import FrameVGG

__all__ = [
    'FrameBackbone',
    'FrameResNet',
    'FrameS3D',
    'FrameVGG',
    'FusedSwinTransformer3D',
    'KeypointMLP',
    'LandmarkEncoder',
    'PartGraphEncoder',
    'PatchResNet',
    'RawKeypoints',
    'SENResNet',
    'SignEncoder',
    'build_frame_backbone',
]
