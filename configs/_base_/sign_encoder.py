# The sign encoder, and how keypoints or a video become its input.
_base_ = './isolated.py'

model = dict(
    type='ISLRRecognizer',
    backbone=dict(type='SignEncoder'),
    cls_head=dict(type='CosineHead', num_classes=None, scale=16),
)


def _loader(*augmentation):
    stream = dict(
        type='EstimatedKeypoints',
        estimator=dict(type='LiteRTEstimator', face=False),
        fit=dict(type='RigFit'),
        rate=12,
    )
    pipeline = [
        dict(type='OpenSignClip', stream=stream),
        dict(type='LoadOwnKeypoints'),
        dict(type='ToSignerFrame'),
        *augmentation,
        dict(type='DescribeSign'),
        dict(type='PackSignInputs'),
    ]
    return dict(batch_size=64, num_workers=0, dataset=dict(pipeline=pipeline))


train_dataloader = _loader(dict(type='VarySign'))
val_dataloader = _loader()
test_dataloader = _loader()
del _loader
