# SSD that teaches the frontal clips too, on the long-tailed benchmark.
_base_ = '../long_tail_lambda/lambda_05.py'

_base_.custom_hooks[0].update(teach_anchor=True, cache_logits=True)
