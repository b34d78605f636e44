# SSD's weight λ is 20, on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

_base_.custom_hooks[0].weight = 20.0
