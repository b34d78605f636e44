# Beyond the paper: each side clip is from a random angle.
_base_ = 'mmslr::generated/canonslr_any_angle.py'
