# Pictures and keypoints together, on a CPU. A row with no pose file gets its video's keypoints:
#   tools/train.py configs/small/two_stream.py --data MANIFEST
#
# TwoStreamRecognizer says where it departs from TwoStream-SLR.
_base_ = './continuous_video.py'

model = dict(
    type='TwoStreamRecognizer',
    pose_backbone=dict(
        type='PartGraphEncoder', layout=None, channels=(24, 48), out_channels=128, kernel_size=3
    ),
)

_stream = dict(type='EstimatedKeypoints', estimator=dict(type='LiteRTEstimator', face=None))
_keypoints = [
    dict(type='OpenSignClip', stream=_stream),
    dict(type='LoadKeypoints'),
    dict(type='NormalizeKeypoints'),
]
_pack = dict(type='PackSignInputs', streams=('video', 'pose'))
_base_.train_dataloader.dataset.pipeline[-1:] = [
    *_keypoints,
    dict(type='RandomKeypointAffine'),
    _pack,
]
_base_.val_dataloader.dataset.pipeline[-1:] = [*_keypoints, _pack]
_base_.test_dataloader.dataset.pipeline[-1:] = [*_keypoints, _pack]
del _stream, _keypoints, _pack
