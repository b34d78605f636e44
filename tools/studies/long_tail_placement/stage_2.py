# TME after stage 2 alone, on the long-tailed benchmark.
_base_ = '../long_tail_table3/tme.py'

model = dict(neck=dict(stages=(2,)))
