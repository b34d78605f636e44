# TME after stage 4, on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

model = dict(neck=dict(stages=(4,)))
