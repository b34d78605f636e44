# Pictures and keypoints together on PHOENIX-2014T, at full size. It has not been trained.
#
# TwoStreamRecognizer says where it departs from TwoStream-SLR.
_base_ = './baseline_phoenix2014t.py'

model = dict(
    type='TwoStreamRecognizer',
    pose_backbone=dict(
        type='PartGraphEncoder', layout=None, out_channels=512, face_parts=('face', 'mouth')
    ),
)

_stream = dict(type='EstimatedKeypoints', estimator=dict(type='LiteRTEstimator', face=None))
_keypoints = [
    dict(type='OpenSignClip', stream=_stream),
    dict(type='LoadKeypoints'),
    dict(type='NormalizeKeypoints'),
    # They flip when their pictures do, which in the test pipeline is for an SSDHook's twin.
    dict(type='FlipKeypoints', flip_ratio=0),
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
