# Video Swin Base in miniature, on RGB.
_base_ = './swin_small_rgb.py'

model = dict(
    backbone=dict(arch=dict(embed_dims=48, num_heads=(3, 6))),
    cls_head=dict(in_channels=96),
)
train_cfg = dict(max_epochs=160)
