# MSKA (Guan et al., Pattern Recognition 2025): attention among keypoints, in four streams.
#   tools/train.py configs/peers/mska.py --data MANIFEST
#
# Beside what docs/reproducing.md lists for all peers, it departs from the authors here:
# - They report the best of the four heads and their mean, chosen on the scored split, and clean the
#   reference too. This decodes the mean, and scores it under the corpus's protocol.
# - They test on the middle 400 frames of a longer clip. This reads the whole clip.
# - They change a clip's speed by dropping or repeating frames. This interpolates.
# - Their keypoints are HRNet's. Those of a video are MediaPipe's, whose joints and confidences
#   differ somewhat, and which can lose a hand.
_base_ = '../_base_/continuous.py'

model = dict(
    backbone=dict(_delete_=True, type='RawKeypoints', layout=None),
    temporal_conv=dict(_delete_=True, type='MSKAEncoder', layout=None),
    temporal_model=dict(_delete_=True, type='MSKABranches'),
    head=dict(type='AveragedCTCHead', decoder=dict(width=5)),
)

_turn = dict(type='RandomKeypointAffine', scale=0, rotation=15, shift=0)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip', modality='pose'),
            dict(type='RescaleTime', scale_range=(0.5, 1.5), min_frames=4, max_frames=400),
            dict(type='LoadKeypoints'),
            dict(type='ToPictureFrame'),
            dict(type='RandomApply', transforms=[_turn], prob=0.5),
            dict(type='PackSignInputs'),
        ]
    ),
)
_test_pipeline = [
    dict(type='OpenSignClip', modality='pose', frame_multiple=4),
    dict(type='LoadKeypoints'),
    dict(type='ToPictureFrame'),
    dict(type='PackSignInputs'),
]
val_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
del _turn, _test_pipeline

train_cfg = dict(max_epochs=100)
optim_wrapper = dict(optimizer=dict(lr=1e-3, betas=(0.9, 0.998), weight_decay=1e-3))
param_scheduler = [dict(type='CosineAnnealingLR')]
auto_scale_lr = dict(base_batch_size=8)
