# Pictures and estimated keypoints, on the long-tailed benchmark.
_base_ = './baseline.py'

model = dict(
    type='TwoStreamRecognizer',
    pose_backbone=dict(
        type='PartGraphEncoder', layout=None, channels=(16, 32), out_channels=64, kernel_size=3
    ),
)

_stream = dict(type='EstimatedKeypoints', estimator=dict(type='LiteRTEstimator', face=False))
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
