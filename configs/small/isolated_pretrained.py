# Isolated signs as keypoints or videos, starting from the shipped sign encoder, on a CPU:
#   tools/train.py configs/small/isolated_pretrained.py --data MANIFEST
# Its best.pth can also be the --encoder of `mmslr enroll`.
_base_ = '../_base_/sign_encoder.py'

model = dict(
    backbone=dict(pretrained='mmslr://sign_encoder', dropout=0.1),
    cls_head=dict(dropout_ratio=0.1, label_smooth_eps=0.1),
)
# A small corpus seldom has a third split. Where it does, pass --split test.
test_dataloader = dict(dataset=dict(split='dev'))

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=20, val_interval=5)
optim_wrapper = dict(
    optimizer=dict(type='AdamW', lr=3e-3, weight_decay=0.05, fused=True),
    # The classifier starts from nothing, and the encoder does not.
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2))),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=20),
    dict(type='CosineAnnealingLR', by_epoch=False, eta_min_ratio=0.02),
]
default_hooks = dict(checkpoint=dict(interval=5))
auto_scale_lr = dict(enable=False, base_batch_size=64)
