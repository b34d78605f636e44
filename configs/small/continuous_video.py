# Sentences as video, for a small corpus on a CPU:
#   tools/train.py configs/small/continuous_video.py --data MANIFEST
_base_ = '../_base_/continuous.py'

# Every second frame, pooled half as much: the recipe's steps and context, for half the work.
frame_interval = 2

model = dict(
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
    # Small pictures leave the fourth stage nothing to see, and it would cost half the time.
    backbone=dict(pretrained='hf://timm/resnet18.a1_in1k', strides=(1, 2, 2), frozen_stages=2),
    neck=dict(type='TMENeck', stages=(2, 3)),
    temporal_conv=dict(channels=256, kernel_size=3, pools=(2, 1)),
    temporal_model=dict(num_layers=1),
)

train_dataloader = dict(
    num_workers=0,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip'),
            dict(type='RescaleTime', scale_range=(0.7, 1.2), min_frames=4, stride=2),
            dict(type='DecodeSignClip', size=None),
            dict(type='RandomResizedCrop', area_range=(0.6, 1.0)),
            dict(type='Resize', scale=(80, 80), keep_ratio=False),
            dict(type='PackSignInputs'),
        ]
    ),
)
val_dataloader = dict(
    num_workers=0,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip'),
            dict(type='DecodeSignClip', size=(88, 88)),
            dict(type='CenterCrop', crop_size=80),
            dict(type='PackSignInputs'),
        ]
    ),
)
# A small corpus seldom has a third split. Where it does, pass --split test.
test_dataloader = dict(num_workers=0, dataset=dict(val_dataloader['dataset'], split='dev'))
reframe_test = True

# In a long video one sentence follows another with no rest, so training joins clips too.
default_hooks = dict(join_clips=dict(type='JoinClipsHook'))
train_cfg = dict(max_epochs=6)
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.01, fused=True),
    clip_grad=dict(max_norm=5),
)
# The cosine ends with the last epoch, whatever max_epochs is.
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=50),
    dict(type='CosineAnnealingLR', by_epoch=False, eta_min_ratio=0.02),
]
