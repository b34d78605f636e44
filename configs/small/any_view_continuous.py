# Sentences filmed from the front, recognized from any angle, on a CPU. It starts from the shipped
# sign encoder. A row of the manifest is a sentence or a single sign, as video or keypoints:
#   tools/train.py configs/small/any_view_continuous.py --data MANIFEST
_base_ = './continuous_video.py'

# The rate that the encoder was pretrained at.
fps = 12

model = dict(
    data_preprocessor=dict(_delete_=True, type='ClipPreprocessor'),
    backbone=dict(
        _delete_=True, type='LandmarkEncoder', pretrained='mmslr://sign_encoder', dropout=0.1
    ),
    neck=None,
    temporal_conv=dict(channels=256, kernel_size=3),
    # A BiLSTM would learn a few dozen sentences by heart.
    temporal_model=dict(_delete_=True, type='NoSequenceModel'),
    head=dict(normalize_classifier=False),
)
_open = dict(
    type='OpenSignClip',
    stream=dict(
        type='EstimatedKeypoints',
        estimator=dict(type='LiteRTEstimator', face=False),
        rate=12,
        depth=True,
    ),
)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        pipeline=[
            _open,
            dict(type='RescaleTime', scale_range=(0.7, 1.2), min_frames=4, stride=2),
            dict(type='LoadOwnKeypoints'),
            dict(type='VarySign', trim=0, lost=0.05),
            dict(type='SimulateCamera', prob=0.6, strict=False),
            dict(type='ToSignerFrame'),
            dict(type='SelectLandmarks'),
            dict(type='PackSignInputs'),
        ]
    ),
)
val_dataloader = dict(
    batch_size=16,
    dataset=dict(
        pipeline=[
            _open,
            dict(type='LoadOwnKeypoints'),
            dict(type='SelectLandmarks'),
            dict(type='PackSignInputs'),
        ]
    ),
)
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=30, val_interval=5)
optim_wrapper = dict(
    optimizer=dict(lr=3e-3, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
)
auto_scale_lr = dict(base_batch_size=8)
default_hooks = dict(checkpoint=dict(interval=5))
