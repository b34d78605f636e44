# C2SLR at the small size. Its mask learns from the glosses alone, so it needs no keypoints.
_base_ = './continuous_video.py'

model = dict(
    neck=dict(type='SpatialAttentionNeck', stages=2),
    temporal_conv=dict(_delete_=True, type='NoTemporalConv'),
    temporal_model=dict(_delete_=True, type='LocalTransformer', num_heads=4, hidden_channels=512),
    head=dict(
        type='AveragedCTCHead',
        branches=1,
        losses=[dict(type='SentenceConsistencyLoss', num_heads=4, hidden_channels=512)],
    ),
)

optim_wrapper = dict(paramwise_cfg=dict(custom_keys={'head.losses': dict(lr_mult=0.1)}))
