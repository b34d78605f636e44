# The skeleton stream of the challenge's winner, on the keypoints of `mmslr pose --3d`.
#
# It departs from the winner here:
# - Rotated keypoints get a parallel projection, since a keypoint file has no camera.
# - The shoulder width that scales a body is at least half an upper arm, since the shoulders overlap
#   from the side.
# - The winner fuses its streams' features with a transformer. An ensemble here fuses probabilities.
_base_ = '../_base_/isolated.py'

model = dict(
    type='ISLRRecognizer',
    backbone=dict(type='PartGraphEncoder', layout=None, channels=(64, 128, 256), out_channels=1024),
    temporal_model=dict(type='BiLSTM', num_layers=2),
    cls_head=dict(type='CosineHead', num_classes=None, scale=32),
)


def _dataset(*augmentation):
    return dict(
        manifest='data/mm_wlauslan_pose/manifest.csv',
        pipeline=[
            dict(type='OpenSignClip', modality='pose'),
            dict(type='LoadKeypoints'),
            *augmentation,
            dict(type='NormalizeKeypoints'),
            dict(type='PackSignInputs'),
        ],
    )


train_dataloader = dict(
    batch_size=32,
    dataset=_dataset(
        dict(type='RandomKeypointRotation', prob=0.3, yaw=30, pitch=10),
        dict(type='FlipKeypoints', flip_ratio=0.5),
    ),
)
val_dataloader = dict(batch_size=32, dataset=_dataset())
test_dataloader = dict(batch_size=32, dataset=_dataset())
del _dataset

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=40, val_interval=1)
optim_wrapper = dict(optimizer=dict(type='Adam', lr=1e-3))
param_scheduler = [dict(type='MultiStepLR', milestones=[20, 35], gamma=0.1)]
auto_scale_lr = dict(enable=False, base_batch_size=32)
