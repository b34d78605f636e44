# SEN (Hu et al., AAAI 2023): VAC with a spatial and a temporal gate in every block.
#
# It departs from the authors only as docs/reproducing.md lists for all peers.
_base_ = './vac.py'

model = dict(backbone=dict(type='SENResNet'), edge_copies='frames')

train_cfg = dict(max_epochs=80)
param_scheduler = [dict(type='MultiStepLR', milestones=[40, 60], gamma=0.2)]
