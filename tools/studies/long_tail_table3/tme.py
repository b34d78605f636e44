# Table 3, TME alone, on the long-tailed benchmark.
_base_ = 'mmslr::generated/long_tail_canonslr.py'

custom_hooks = []
