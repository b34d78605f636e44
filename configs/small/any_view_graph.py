# Sentences from any angle, as a fitted 3D body, by a graph encoder that is trained from nothing:
#   tools/train.py configs/small/any_view_graph.py --data MANIFEST
_base_ = './continuous_video.py'

fps = 12

model = dict(
    data_preprocessor=dict(_delete_=True, type='ClipPreprocessor'),
    backbone=dict(
        _delete_=True,
        type='PartGraphEncoder',
        layout=None,
        channels=(24, 48),
        out_channels=128,
        kernel_size=3,
        use_depth=True,
        use_confidence=False,
    ),
    neck=None,
    temporal_conv=dict(channels=128, kernel_size=3),
    head=dict(normalize_classifier=False),
)
_open = dict(
    type='OpenSignClip',
    stream=dict(
        type='EstimatedKeypoints',
        estimator=dict(type='LiteRTEstimator', face=None),
        fit=dict(type='RigFit'),
        rate=12,
    ),
)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        pipeline=[
            _open,
            dict(type='RescaleTime', scale_range=(0.8, 1.2), min_frames=4, stride=2),
            dict(type='LoadKeypoints'),
            dict(type='ToSignerFrame'),
            dict(type='SimulateCamera'),
            dict(type='ToSignerFrame'),
            dict(type='NormalizeKeypoints'),
            dict(type='RandomKeypointAffine'),
            dict(type='PackSignInputs'),
        ]
    ),
)
val_dataloader = dict(
    batch_size=16,
    dataset=dict(
        pipeline=[
            _open,
            dict(type='LoadKeypoints'),
            dict(type='ToSignerFrame'),
            dict(type='NormalizeKeypoints'),
            dict(type='PackSignInputs'),
        ]
    ),
)
test_dataloader = val_dataloader
train_cfg = dict(max_epochs=30, val_interval=5)
optim_wrapper = dict(optimizer=dict(lr=3e-3, weight_decay=0.05))
auto_scale_lr = dict(base_batch_size=8)
default_hooks = dict(checkpoint=dict(interval=5))
