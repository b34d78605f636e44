# CanonSLR with a student that starts from its teacher. That learns faster on the synthetic corpus,
# and has not been measured on PT14-MV.
_base_ = './canonslr_pt14mv.py'

_base_.custom_hooks[0].init_student = True
