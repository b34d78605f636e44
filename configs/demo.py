# What `mmslr demo` trains.
_base_ = './generated/canonslr_recommended.py'

randomness = dict(seed=0)
# The demo downloads nothing, and finding the signer needs MediaPipe's networks.
record_framing = False
