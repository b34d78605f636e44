# The ensemble of the Video Swin models, for the RGB track of MM-WLAuslan.
_base_ = '../_base_/ensemble.py'

model = dict(
    members=dict(
        rgb_large=dict(checkpoint='work_dirs/swin_large_rgb_mm_wlauslan/best.pth', weight=0.4),
        rgb_base=dict(checkpoint='work_dirs/swin_base_rgb_mm_wlauslan/best.pth', weight=0.4),
        rgb_small=dict(checkpoint='work_dirs/swin_small_rgb_mm_wlauslan/best.pth', weight=0.2),
    ),
)
test_dataloader = dict(dataset=dict(manifest='data/mm_wlauslan/manifest.csv'))
