# The sign encoder, and how keypoints or a video become its input.
_base_ = './isolated.py'

# The rate that it was pretrained at.
fps = 12

model = dict(
    type='ISLRRecognizer',
    backbone=dict(type='LandmarkEncoder'),
    cls_head=dict(type='CosineHead', num_classes=None, scale=16),
)


def _loader(*augmentation):
    stream = dict(
        type='EstimatedKeypoints',
        estimator=dict(type='LiteRTEstimator', face=False),
        rate=12,
        depth=True,
    )
    pipeline = [
        dict(type='OpenSignClip', stream=stream),
        dict(type='LoadOwnKeypoints'),
        *augmentation,
        dict(type='SelectLandmarks'),
        dict(type='PackSignInputs'),
    ]
    return dict(batch_size=64, num_workers=0, dataset=dict(pipeline=pipeline))


train_dataloader = _loader(dict(type='VarySign'))
val_dataloader = _loader()
test_dataloader = _loader()
del _loader
