# Video Swin Base on the RGB videos of MM-WLAuslan.
_base_ = './swin_small_rgb_mm_wlauslan.py'

model = dict(
    backbone=dict(
        arch='base',
        drop_path_rate=0.3,
        pretrained='https://download.openmmlab.com/mmaction/v1.0/recognition/swin/'
        'swin_base_patch4_window7_224.pth',
    ),
    cls_head=dict(in_channels=1024),
)
optim_wrapper = dict(optimizer=dict(weight_decay=0.05))
# The authors' global batch.
auto_scale_lr = dict(base_batch_size=32)
