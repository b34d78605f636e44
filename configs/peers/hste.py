# HSTE (Xu et al., ICASSP 2025): a learnt shift in time after three stages, and a CTC loss on each.
#
# It departs from the authors as docs/reproducing.md lists for all peers. Their code is partial,
# and only their paper's abstract was available, so these are guesses:
# - The shift is the last version of their deleted modules/tes.py. The first had a dilation of 2.
# - They import a cbam.py that is missing and never called, so there is no such part here.
# - They compute lift pooling's two losses and never add them, so those are left out.
# - The recipe is their only one, which is for PHOENIX-2014.
_base_ = './smkd.py'

model = dict(
    backbone=dict(depth=34, pretrained='torchvision://resnet34'),
    neck=dict(type='ExtensionShiftNeck', stages=(2, 3, 4), dilation=3),
    temporal_conv=dict(type='LiftPoolConv'),
    head=dict(
        losses=[
            dict(type='VisualAlignmentLoss', weight=25.0, temperature=8.0),
            dict(type='CrossScaleLoss'),
        ]
    ),
    edge_copies='frames',
)

train_cfg = dict(max_epochs=60)
param_scheduler = [dict(type='MultiStepLR', milestones=[25, 40], gamma=0.2)]
