# SSD with λ = 5, on the long-tailed benchmark.
_base_ = '../long_tail_table3/ssd.py'

_base_.custom_hooks[0].weight = 5.0
