# SignGraph (Gan et al., CVPR 2024): graphs within a frame and between frames, after two stages.
#
# Beside what docs/reproducing.md lists for all peers, it departs from the authors here:
# - The 49 nearest pairs of cells join two frames, as in their paper. Their code joins fixed cells,
#   as signgraph_released.py does.
# - A clip's first and last frame are copied as features, since equal frames would tie for the
#   nearest pairs.
_base_ = './smkd.py'

model = dict(
    neck=[
        dict(type='SignGraphNeck', stages=3, neighbours=3, pairs=49),
        dict(type='SignGraphNeck', stages=4, neighbours=4, pairs=49),
    ],
    head=dict(losses=[dict(type='VisualAlignmentLoss', weight=25.0, temperature=8.0)]),
)

train_dataloader = dict(batch_size=4)
auto_scale_lr = dict(base_batch_size=4)
train_cfg = dict(max_epochs=101)
param_scheduler = [dict(type='MultiStepLR', milestones=[20, 30, 35], gamma=0.2)]
