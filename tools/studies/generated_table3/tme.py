# Table 3, TME alone on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'

custom_hooks = []
