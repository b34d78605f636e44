# Table 3, neither TME nor SSD, on the long-tailed benchmark.
_base_ = 'mmslr::generated/long_tail.py'
