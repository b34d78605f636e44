# The teacher's view is Front, on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

_base_.custom_hooks[0].anchor = 'Front'
