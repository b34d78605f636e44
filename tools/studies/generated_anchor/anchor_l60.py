# The teacher's view is L60, on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

_base_.custom_hooks[0].anchor = 'L60'
