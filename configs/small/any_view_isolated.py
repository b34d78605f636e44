# Single signs filmed from the front, recognized from any angle, on a CPU:
#   tools/train.py configs/small/any_view_isolated.py --data MANIFEST
_base_ = './isolated_pose.py'

model = dict(backbone=dict(use_depth=True, use_confidence=False))

_open = dict(
    type='OpenSignClip',
    stream=dict(
        type='EstimatedKeypoints',
        estimator=dict(type='LiteRTEstimator', face=None),
        fit=dict(type='RigFit'),
        rate=12,
    ),
)
_train = [
    _open,
    dict(type='RandomRetime', speed_range=(1, 1), max_trim=0.15),
    dict(type='SampleSignFrames', sampler=dict(type='UniformSample', clip_len=16)),
    dict(type='LoadKeypoints'),
    dict(type='ToSignerFrame'),
    dict(type='FlipKeypoints', flip_ratio=0.5),
    dict(type='SimulateCamera'),
    dict(type='ToSignerFrame'),
    dict(type='NormalizeKeypoints'),
    dict(type='RandomKeypointAffine'),
    dict(type='PackSignInputs'),
]
_test = [
    _open,
    dict(type='SampleSignFrames', sampler=dict(type='UniformSample', clip_len=16, test_mode=True)),
    dict(type='LoadKeypoints'),
    dict(type='ToSignerFrame'),
    dict(type='NormalizeKeypoints'),
    dict(type='PackSignInputs'),
]
train_dataloader = dict(dataset=dict(pipeline=_train))
val_dataloader = dict(dataset=dict(pipeline=_test))
test_dataloader = dict(dataset=dict(pipeline=_test))
del _open, _train, _test
