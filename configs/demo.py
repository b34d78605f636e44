# What `mmslr demo` trains.
_base_ = './generated/canonslr_recommended.py'

randomness = dict(seed=0)
