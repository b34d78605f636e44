# Every miniature model. The two that have no weight are only reported.
# The RGB members know only green walls, and fail on the test's: see ensemble_backgrounds.py.
_base_ = '../../_base_/ensemble.py'

model = dict(
    members=dict(
        rgb_large=dict(checkpoint='work_dirs/swin_large_rgb/best.pth', weight=0.4),
        rgb_base=dict(checkpoint='work_dirs/swin_base_rgb/best.pth', weight=0.4),
        rgb_small=dict(checkpoint='work_dirs/swin_small_rgb/best.pth', weight=0.2),
        rgb_robust=dict(checkpoint='work_dirs/swin_small_robust/best.pth', weight=0),
        depth_large=dict(checkpoint='work_dirs/swin_large_depth/best.pth', weight=0.4),
        depth_base=dict(checkpoint='work_dirs/swin_base_depth/best.pth', weight=0.4),
        depth_small=dict(checkpoint='work_dirs/swin_small_depth/best.pth', weight=0.2),
        skeleton=dict(checkpoint='work_dirs/skeleton/best.pth', weight=1),
        skeleton_no_rotation=dict(checkpoint='work_dirs/skeleton_no_rotation/best.pth', weight=0),
    ),
)
test_dataloader = dict(batch_size=16, num_workers=0)
