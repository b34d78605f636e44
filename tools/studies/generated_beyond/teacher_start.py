# Beyond the paper: the student starts from its teacher.
_base_ = 'mmslr::generated/canonslr_long.py'

_base_.custom_hooks[0].init_student = True
