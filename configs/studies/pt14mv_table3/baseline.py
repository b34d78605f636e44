# Table 3, neither TME nor SSD on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

model = dict(neck=None)
custom_hooks = []
