# Table 3, SSD alone on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

model = dict(neck=None)
