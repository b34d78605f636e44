# SSD with λ = 10, on the long-tailed benchmark.
_base_ = '../long_tail_table3/ssd.py'

_base_.custom_hooks[0].weight = 10.0
