# Table 3, neither TME nor SSD on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

model = dict(neck=None)
custom_hooks = []
