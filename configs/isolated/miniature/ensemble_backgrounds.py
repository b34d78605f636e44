# The miniature ensemble, with the three RGB members that trained on other backgrounds.
_base_ = './ensemble.py'

model = dict(
    members=dict(
        rgb_large=dict(checkpoint='work_dirs/swin_large_rgb_backgrounds/best.pth'),
        rgb_base=dict(checkpoint='work_dirs/swin_base_rgb_backgrounds/best.pth'),
        rgb_small=dict(checkpoint='work_dirs/swin_small_rgb_backgrounds/best.pth'),
        rgb_robust=None,
    ),
)
