# The ensemble for the RGB-D track of MM-WLAuslan. The authors' code has other weights than their
# paper: 0.65, 0.35 and 0 within depth, and 0.5 to 0.5 across the modalities.
_base_ = './ensemble_rgb_mm_wlauslan.py'

model = dict(
    members=dict(
        depth_large=dict(checkpoint='work_dirs/swin_large_depth_mm_wlauslan/best.pth', weight=0.4),
        depth_base=dict(checkpoint='work_dirs/swin_base_depth_mm_wlauslan/best.pth', weight=0.4),
        depth_small=dict(checkpoint='work_dirs/swin_small_depth_mm_wlauslan/best.pth', weight=0.2),
    ),
    modality_weights=dict(rgb=0.65, depth=0.35),
)
