"""The steps of a pipeline."""

from typing import TYPE_CHECKING

from mmslr.compat.without_torch import rest_on_first_use, torch_is_loaded

if TYPE_CHECKING or torch_is_loaded():
    from mmslr.datasets.transforms.action_keypoints import ToActionKeypoints
    from mmslr.datasets.transforms.backgrounds import ReplaceGreenScreen
    from mmslr.datasets.transforms.caching import OpenCachedClip
    from mmslr.datasets.transforms.depth import AddDepthChannel
    from mmslr.datasets.transforms.fresh_views import RenderFreshView
    from mmslr.datasets.transforms.keypoint_views import FlipKeypoints, RandomKeypointRotation
    from mmslr.datasets.transforms.keypoints import (
        LoadKeypoints,
        NormalizeKeypoints,
        RandomKeypointAffine,
    )
    from mmslr.datasets.transforms.landmarks import SelectLandmarks
    from mmslr.datasets.transforms.loading import DecodeSignClip, OpenSignClip
    from mmslr.datasets.transforms.members import MemberInputs
    from mmslr.datasets.transforms.packing import PackSignInputs
    from mmslr.datasets.transforms.picture_frame import ToPictureFrame
    from mmslr.datasets.transforms.sampling import RandomRetime, SampleSignFrames
    from mmslr.datasets.transforms.side_camera import SimulateCamera
    from mmslr.datasets.transforms.signer_frame import ToSignerFrame
    from mmslr.datasets.transforms.signs import DescribeSign, LoadOwnKeypoints, VarySign
    from mmslr.datasets.transforms.timing import RescaleTime
else:
    __getattr__ = rest_on_first_use(__name__)

__all__ = [
    'AddDepthChannel',
    'DecodeSignClip',
    'DescribeSign',
    'FlipKeypoints',
    'LoadKeypoints',
    'LoadOwnKeypoints',
    'MemberInputs',
    'NormalizeKeypoints',
    'OpenCachedClip',
    'OpenSignClip',
    'PackSignInputs',
    'RandomKeypointAffine',
    'RandomKeypointRotation',
    'RandomRetime',
    'RenderFreshView',
    'ReplaceGreenScreen',
    'RescaleTime',
    'SampleSignFrames',
    'SelectLandmarks',
    'SimulateCamera',
    'ToActionKeypoints',
    'ToPictureFrame',
    'ToSignerFrame',
    'VarySign',
]
