# MSKA (Guan et al., Pattern Recognition 2025): attention among keypoints, in four streams.
#   tools/train.py configs/peers/mska.py --data MANIFEST
_base_ = '../_base_/continuous.py'

model = dict(
    backbone=dict(_delete_=True, type='RawKeypoints', layout=None),
    temporal_conv=dict(_delete_=True, type='MSKAEncoder', layout=None),
    temporal_model=dict(_delete_=True, type='MSKABranches'),
    head=dict(type='AveragedCTCHead', decoder=dict(width=5)),
)

_turn = dict(type='RandomKeypointAffine', scale=0, rotation=15, shift=0)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip', modality='pose'),
            dict(type='RescaleTime', scale_range=(0.5, 1.5), min_frames=4, max_frames=400),
            dict(type='LoadKeypoints'),
            dict(type='ToPictureFrame'),
            dict(type='RandomApply', transforms=[_turn], prob=0.5),
            dict(type='PackSignInputs'),
        ]
    ),
)
_test_pipeline = [
    dict(type='OpenSignClip', modality='pose', frame_multiple=4),
    dict(type='LoadKeypoints'),
    dict(type='ToPictureFrame'),
    dict(type='PackSignInputs'),
]
val_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
del _turn, _test_pipeline

train_cfg = dict(max_epochs=100)
optim_wrapper = dict(optimizer=dict(lr=1e-3, betas=(0.9, 0.998), weight_decay=1e-3))
param_scheduler = [dict(type='CosineAnnealingLR')]
auto_scale_lr = dict(base_batch_size=8)
