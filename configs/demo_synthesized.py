# What `mmslr demo --synthesize` trains.
_base_ = './generated/canonslr_synthesized.py'

randomness = dict(seed=0)
