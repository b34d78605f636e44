# Isolated signs as video, for a small corpus on a CPU:
#   tools/train.py configs/small/isolated_video.py --data MANIFEST
_base_ = '../_base_/video_swin.py'

model = dict(
    backbone=dict(
        arch='tiny',
        pretrained='hf://microsoft/swin-tiny-patch4-window7-224',
        # The frames are far apart, so a patch of two would blur two handshapes into one.
        patch_size=(1, 4, 4),
        window_size=(4, 7, 7),
        drop_path_rate=0.1,
        frozen_stages=2,
    ),
    cls_head=dict(dropout_ratio=0.2, init_std=0.02, label_smooth_eps=0.1),
)


def _pipeline(*steps, **sampling):
    return [
        dict(type='OpenSignClip', modality='video'),
        dict(type='SampleSignFrames', sampler=dict(type='UniformSample', clip_len=4, **sampling)),
        *steps,
        dict(type='FormatShape', input_format='NCTHW'),
        dict(type='PackSignInputs'),
    ]


_train = _pipeline(
    dict(type='DecodeSignClip', size=(128, 128)),
    dict(type='RandomResizedCrop', area_range=(0.55, 1.0)),
    dict(type='Resize', scale=(112, 112), keep_ratio=False),
    dict(type='Flip', flip_ratio=0.5),
    # MMAction2's change of hue fails under numpy 2.
    dict(type='ColorJitter', brightness=0.4, contrast=0.3, saturation=0.3, hue=0),
)
_test = _pipeline(
    dict(type='DecodeSignClip', size=(120, 120)),
    dict(type='CenterCrop', crop_size=112),
    test_mode=True,
)
train_dataloader = dict(batch_size=4, num_workers=0, dataset=dict(pipeline=_train))
val_dataloader = dict(batch_size=4, num_workers=0, dataset=dict(pipeline=_test))
# A small corpus seldom has a third split. Where it does, pass --split test.
test_dataloader = dict(batch_size=4, num_workers=0, dataset=dict(pipeline=_test, split='dev'))
reframe_test = True
del _pipeline, _train, _test

train_cfg = dict(max_epochs=10, val_interval=1)
optim_wrapper = dict(
    _delete_=True,
    optimizer=dict(type='AdamW', lr=2e-4, weight_decay=0.02, fused=True),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=20),
    dict(type='CosineAnnealingLR', by_epoch=False, eta_min_ratio=0.02),
]
auto_scale_lr = dict(base_batch_size=4)
