# Table 3, TME and SSD on PT14-MV.
_base_ = '../../canonslr_pt14mv.py'
