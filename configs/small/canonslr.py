# CanonSLR on a CPU, for a corpus with side views, filmed or from `mmslr synthesize`:
#   tools/train.py configs/small/canonslr.py --data MANIFEST
_base_ = './continuous_video.py'

# The teacher is derived from this config and trained first. The student starts from it.
custom_hooks = [
    dict(type='SSDHook', anchor='Front', weight=5.0, temperature=8.0, init_student=True)
]
