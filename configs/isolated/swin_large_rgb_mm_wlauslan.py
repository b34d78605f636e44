# Video Swin Large on the RGB videos of MM-WLAuslan.
_base_ = './swin_base_rgb_mm_wlauslan.py'

model = dict(
    backbone=dict(
        arch='large',
        drop_path_rate=0.4,
        pretrained='https://download.openmmlab.com/mmaction/v1.0/recognition/swin/'
        'swin_large_patch4_window7_224_22k.pth',
    ),
    cls_head=dict(in_channels=1536),
)
train_dataloader = dict(batch_size=4)
auto_scale_lr = dict(base_batch_size=16)
