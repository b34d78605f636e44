# TME after stage 3, on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

model = dict(neck=dict(stages=(3,)))
