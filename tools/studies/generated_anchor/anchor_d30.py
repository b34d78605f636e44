# The teacher's view is D30, on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

_base_.custom_hooks[0].anchor = 'D30'
