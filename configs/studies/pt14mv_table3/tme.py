# Table 3, TME alone on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

custom_hooks = []
