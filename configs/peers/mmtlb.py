# MMTLB's recognizer (Chen et al., CVPR 2022): four blocks of S3D, and two convolutions in time.
#   tools/train.py configs/peers/mmtlb.py --data MANIFEST
#
# Beside what docs/reproducing.md lists for all peers, it departs from the authors here:
# - Their S3D is pretrained to classify glosses. This one starts from Kinetics-400, so expect more
#   errors. Its BatchNorm has torch's usual momentum.
# - They pad PHOENIX's pictures from 210 to 224 pixels in a test. This stretches them.
# - Their colour jitter also changes the hue.
_base_ = '../_base_/continuous.py'

model = dict(
    # What torchvision's weights from Kinetics-400 expect.
    data_preprocessor=dict(mean=[110.2, 100.64, 96.0], std=[58.15, 56.47, 55.33]),
    backbone=dict(
        _delete_=True,
        type='FrameS3D',
        pretrained='https://download.pytorch.org/models/s3d-d76dad2f.pth',
        frozen_stages=1,
    ),
    temporal_conv=dict(_delete_=True, type='NoTemporalConv', stride=4),
    temporal_model=dict(_delete_=True, type='ConvSequenceModel'),
    # One branch is one linear classifier and one CTC loss.
    head=dict(type='AveragedCTCHead', branches=1, decoder=dict(width=5)),
)

# With NumPy 2, MMAction2's ColorJitter fails on a change of hue. The authors' is 0.1.
_jitter = dict(type='ColorJitter', brightness=0.4, contrast=0.4, saturation=0.4, hue=0.0)
train_dataloader = dict(
    batch_size=1,
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip'),
            dict(type='RescaleTime', scale_range=(0.5, 1.5), min_frames=8, max_frames=400),
            dict(type='DecodeSignClip', size=None),
            dict(type='RandomResizedCrop', area_range=(0.7, 1.0), aspect_ratio_range=(0.75, 1.3)),
            dict(type='Resize', scale=(224, 224), keep_ratio=False),
            dict(type='RandomApply', transforms=[_jitter], prob=0.3),
            dict(type='PackSignInputs'),
        ]
    ),
)
# The authors test on the middle 224 of PHOENIX's 260 rows.
_test_pipeline = [
    dict(type='OpenSignClip', frame_multiple=4),
    dict(type='DecodeSignClip', size=(224, 260)),
    dict(type='CenterCrop', crop_size=224),
    dict(type='PackSignInputs'),
]
val_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=_test_pipeline))
del _jitter, _test_pipeline

optim_wrapper = dict(optimizer=dict(lr=1e-3, betas=(0.9, 0.998), weight_decay=1e-3))
param_scheduler = [dict(type='CosineAnnealingLR')]
# The authors' 8 GPUs, with one clip each.
auto_scale_lr = dict(base_batch_size=8)
sync_bn = 'torch'
