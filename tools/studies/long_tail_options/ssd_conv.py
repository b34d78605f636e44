# SSD that teaches the 1D CNN too, on the long-tailed benchmark.
_base_ = '../long_tail_lambda/lambda_05.py'

_base_.custom_hooks[0].teach_conv = True
