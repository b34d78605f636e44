# Estimated keypoints alone, on the long-tailed benchmark.
_base_ = './baseline.py'

model = dict(
    backbone=dict(
        _delete_=True,
        type='PartGraphEncoder',
        layout=None,
        channels=(16, 32),
        out_channels=64,
        kernel_size=3,
    ),
)

_stream = dict(type='EstimatedKeypoints', estimator=dict(type='LiteRTEstimator', face=False))
_open, _pack = dict(type='OpenSignClip', stream=_stream), dict(type='PackSignInputs')
_load = [dict(type='LoadKeypoints'), dict(type='NormalizeKeypoints')]
_rescale = _base_.train_dataloader.dataset.pipeline[1]
_train = [_open, _rescale, *_load, dict(type='RandomKeypointAffine'), _pack]
train_dataloader = dict(dataset=dict(pipeline=_train))
val_dataloader = dict(dataset=dict(pipeline=[_open, *_load, _pack]))
test_dataloader = dict(dataset=dict(pipeline=[_open, *_load, _pack]))
del _stream, _open, _pack, _load, _rescale, _train
