# Table 3, TME and SSD, on the long-tailed benchmark.
_base_ = 'mmslr::generated/long_tail_canonslr.py'
