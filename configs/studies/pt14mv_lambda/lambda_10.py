# SSD's weight λ is 10, on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

_base_.custom_hooks[0].weight = 10.0
