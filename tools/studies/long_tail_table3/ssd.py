# Table 3, SSD alone, on the long-tailed benchmark.
_base_ = 'mmslr::generated/long_tail_canonslr.py'

model = dict(neck=None)
