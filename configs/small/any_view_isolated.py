# Single signs from a few frontal videos each, recognized from any angle, on a CPU:
#   tools/train.py configs/small/any_view_isolated.py --data FOLDER
_base_ = './isolated_pretrained.py'

_base_.train_dataloader.dataset.pipeline[3:3] = [
    dict(type='SimulateCamera', prob=0.6, strict=False),
    dict(type='ToSignerFrame'),
]
train_dataloader = dict(batch_size=16)
train_cfg = dict(max_epochs=30)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))))
auto_scale_lr = dict(base_batch_size=16)
