# CanonSLR on the synthetic corpus.
_base_ = './baseline.py'

# Both stages have 4×4 maps, so a token keeps 4 of 16 matches.
model = dict(neck=dict(type='TMENeck', stages=(2, 3), top_k=4, key_channels=16))
# On this short schedule the paper's λ of 40 outweighs CTC. The teacher has half the clips.
custom_hooks = [
    dict(
        type='SSDHook',
        anchor='Front',
        weight=5.0,
        temperature=8.0,
        teacher_options=dict(train_cfg=dict(max_epochs=20)),
    )
]
