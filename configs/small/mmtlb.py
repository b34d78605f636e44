# MMTLB at the small size. No pretrained weights fit so thin an S3D, so it needs more epochs.
_base_ = './continuous_video.py'

# S3D joins four frames into a step itself.
frame_interval = 1

model = dict(
    backbone=dict(_delete_=True, type='FrameS3D', thinning=4),
    neck=None,
    temporal_conv=dict(_delete_=True, type='NoTemporalConv', stride=4),
    temporal_model=dict(_delete_=True, type='ConvSequenceModel', channels=128, hidden_channels=256),
    head=dict(type='AveragedCTCHead', branches=1),
)

train_dataloader = dict(
    batch_size=4,
    dataset=dict(
        pipeline=[
            dict(type='OpenCachedClip', size=(64, 64)),
            dict(type='RescaleTime', scale_range=(0.7, 1.2), min_frames=8),
            dict(type='DecodeSignClip', size=(64, 64)),
            dict(type='RandomResizedCrop', area_range=(0.6, 1.0)),
            dict(type='Resize', scale=(48, 48), keep_ratio=False),
            dict(type='PackSignInputs'),
        ]
    ),
)
_test_pipeline = [
    dict(type='OpenSignClip'),
    dict(type='DecodeSignClip', size=(52, 52)),
    dict(type='CenterCrop', crop_size=48),
    dict(type='PackSignInputs'),
]
val_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
del _test_pipeline

train_cfg = dict(max_epochs=20)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
auto_scale_lr = dict(base_batch_size=4)
