# SSD that teaches the frontal clips and the 1D CNN too, on the long-tailed benchmark.
_base_ = './ssd_anchor.py'

_base_.custom_hooks[0].teach_conv = True
