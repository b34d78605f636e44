# Table 3, SSD alone on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

model = dict(neck=None)
