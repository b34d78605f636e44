# CorrNet (Hu et al., CVPR 2023): correlation between neighbouring frames, after three stages.
#
# It departs from the authors only as docs/reproducing.md lists for all peers.
_base_ = './smkd.py'

model = dict(
    neck=dict(type='CorrelationNeck', stages=(2, 3, 4)),
    head=dict(losses=[dict(type='VisualAlignmentLoss', weight=25.0, temperature=8.0)]),
    edge_copies='frames',
)
