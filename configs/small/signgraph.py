# SignGraph at the small size.
_base_ = './continuous_video.py'

model = dict(
    neck=dict(type='SignGraphNeck', stages=3, neighbours=4, pairs=25),
    head=dict(losses=[dict(type='VisualAlignmentLoss', weight=25.0, temperature=8.0)]),
)
