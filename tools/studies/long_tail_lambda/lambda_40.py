# SSD with λ = 40, on the long-tailed benchmark.
_base_ = '../long_tail_table3/ssd.py'

_base_.custom_hooks[0].weight = 40.0
