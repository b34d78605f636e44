# Table 3, TME and SSD on the synthetic corpus.
_base_ = 'mmslr::generated/canonslr_long.py'
