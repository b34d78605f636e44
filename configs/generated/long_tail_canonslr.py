# CanonSLR on the long-tailed benchmark.
_base_ = './long_tail.py'

# TME sees 6×6 maps and then 3×3.
model = dict(neck=dict(type='TMENeck', stages=(2, 3), top_k=4, key_channels=16))
# The teacher has fewer clips, and about as many steps as its student.
# λ was chosen on dev, where the paper's 40 does harm.
custom_hooks = [
    dict(
        type='SSDHook',
        anchor='Front',
        weight=10.0,
        temperature=8.0,
        teacher_options=dict(train_cfg=dict(max_epochs=16)),
    )
]
