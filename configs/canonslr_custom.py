# CanonSLR at full size on a corpus of your own:
#   tools/train.py configs/canonslr_custom.py --data MANIFEST
_base_ = './_base_/continuous.py'

model = dict(neck=dict(type='TMENeck', stages=(3, 4), top_k=4, key_channels=64))
# With no teacher named, one is derived from this config and trained first.
custom_hooks = [dict(type='SSDHook', teacher=None, anchor='Front', weight=40.0, temperature=8.0)]

# A corpus of your own is framed less evenly than a television studio's.
_base_.train_dataloader.dataset.pipeline.insert(-1, dict(type='RandomFraming'))
reframe_test = True
