# TME that matches by cosine, on the long-tailed benchmark.
_base_ = '../long_tail_table3/tme.py'

model = dict(neck=dict(matching='cosine'))
