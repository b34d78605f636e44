# CanonSLR with the options that did best on the long-tailed benchmark's dev split.
_base_ = './long_tail_canonslr.py'

model = dict(neck=dict(matching='cosine'))
_base_.custom_hooks[0].update(weight=5.0, teach_conv=True, teach_anchor=True, cache_logits=True)
