# Video Swin Large in miniature, on RGB.
_base_ = './swin_small_rgb.py'

model = dict(
    backbone=dict(arch=dict(embed_dims=64, num_heads=(4, 8))),
    cls_head=dict(in_channels=128),
)
train_cfg = dict(max_epochs=120)
