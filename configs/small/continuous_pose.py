# Sentences as keypoints, for a small corpus on a CPU:
#   tools/train.py configs/small/continuous_pose.py --data MANIFEST
_base_ = './continuous_video.py'

model = dict(
    backbone=dict(_delete_=True, type='KeypointMLP', layout=None, channels=128),
    neck=None,
    temporal_conv=dict(channels=128, kernel_size=5),
    temporal_model=dict(num_layers=2),
    # Unit class vectors cap the logits of a BiLSTM this narrow, and it then drops glosses.
    head=dict(normalize_classifier=False),
)

train_dataloader = dict(
    batch_size=4,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip', modality='pose'),
            dict(type='RescaleTime', scale_range=(0.7, 1.3), min_frames=4, stride=2),
            dict(type='LoadKeypoints'),
            dict(type='NormalizeKeypoints'),
            dict(type='RandomKeypointAffine'),
            dict(type='PackSignInputs'),
        ]
    ),
)
val_dataloader = dict(
    batch_size=16,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip', modality='pose'),
            dict(type='LoadKeypoints'),
            dict(type='NormalizeKeypoints'),
            dict(type='PackSignInputs'),
        ]
    ),
)
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=240, val_interval=5)
optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.1))
auto_scale_lr = dict(base_batch_size=4)
default_hooks = dict(checkpoint=dict(interval=5))
