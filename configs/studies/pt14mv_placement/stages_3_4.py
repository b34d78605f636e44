# TME after stages 3 and 4, on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

model = dict(neck=dict(stages=(3, 4)))
