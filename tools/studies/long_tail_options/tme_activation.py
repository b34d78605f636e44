# TME that ends in a ReLU, on the long-tailed benchmark.
_base_ = '../long_tail_table3/tme.py'

model = dict(neck=dict(activation=True))
