# HSTE at the small size.
_base_ = './continuous_video.py'

model = dict(
    # The small recipe has half the frames, so a shorter shift reaches as far.
    neck=dict(type='ExtensionShiftNeck', stages=(2, 3), dilation=2),
    temporal_conv=dict(type='LiftPoolConv'),
    head=dict(
        losses=[
            dict(type='VisualAlignmentLoss', weight=25.0, temperature=8.0),
            dict(type='CrossScaleLoss', hidden_channels=256, kernel_size=3, pools=(2, 1)),
        ]
    ),
)
