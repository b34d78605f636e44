# Isolated signs as keypoints, for a small corpus on a CPU:
#   tools/train.py configs/small/isolated_pose.py --data MANIFEST
_base_ = '../_base_/isolated.py'

model = dict(
    type='ISLRRecognizer',
    backbone=dict(
        type='PartGraphEncoder', layout=None, channels=(32, 64), out_channels=128, kernel_size=3
    ),
    temporal_model=dict(type='BiLSTM', num_layers=1),
    cls_head=dict(
        type='CosineHead', num_classes=None, scale=16, dropout_ratio=0.2, label_smooth_eps=0.1
    ),
)

_train = [
    dict(type='OpenSignClip', modality='pose'),
    dict(type='RandomRetime', speed_range=(1, 1), max_trim=0.15),
    dict(type='SampleSignFrames', sampler=dict(type='UniformSample', clip_len=16)),
    dict(type='LoadKeypoints'),
    # Off, so that any layout trains. Rotation needs z, and a flip needs to know left from right.
    dict(type='RandomKeypointRotation', prob=0),
    dict(type='FlipKeypoints', flip_ratio=0),
    dict(type='NormalizeKeypoints'),
    dict(type='RandomKeypointAffine'),
    dict(type='PackSignInputs'),
]
_test = [
    dict(type='OpenSignClip', modality='pose'),
    dict(type='SampleSignFrames', sampler=dict(type='UniformSample', clip_len=16, test_mode=True)),
    dict(type='LoadKeypoints'),
    dict(type='NormalizeKeypoints'),
    dict(type='PackSignInputs'),
]
train_dataloader = dict(batch_size=16, num_workers=0, dataset=dict(pipeline=_train))
val_dataloader = dict(batch_size=16, num_workers=0, dataset=dict(pipeline=_test))
# A small corpus seldom has a third split. Where it does, pass --split test.
test_dataloader = dict(batch_size=16, num_workers=0, dataset=dict(pipeline=_test, split='dev'))
del _train, _test

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=30, val_interval=5)
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=3e-3, weight_decay=0.05, fused=True),
    clip_grad=dict(max_norm=5),
)
# The cosine ends with the last epoch, whatever max_epochs is.
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=50),
    dict(type='CosineAnnealingLR', by_epoch=False, eta_min_ratio=0.02),
]
default_hooks = dict(checkpoint=dict(interval=5))
auto_scale_lr = dict(enable=False, base_batch_size=16)
