# The teacher's view is R45, on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

_base_.custom_hooks[0].anchor = 'R45'
