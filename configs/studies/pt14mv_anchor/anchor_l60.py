# The teacher's view is L60, on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'

_base_.custom_hooks[0].anchor = 'L60'
