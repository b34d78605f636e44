# The any-view road at full size, on the RGB videos of MM-WLAuslan. It has not been trained.
# A corpus this large can teach the graph encoder, which also reads the face.
_base_ = './skeleton_mm_wlauslan.py'

model = dict(backbone=dict(use_depth=True, use_confidence=False, face_parts=('face', 'mouth')))


def _dataset(*augmentation, **options):
    stream = dict(
        type='EstimatedKeypoints',
        estimator=dict(type='LiteRTEstimator', face=None),
        fit=dict(type='RigFit'),
    )
    pipeline = [
        dict(type='OpenSignClip', stream=stream),
        dict(type='LoadKeypoints'),
        dict(type='ToSignerFrame'),
        *augmentation,
        dict(type='NormalizeKeypoints'),
        dict(type='PackSignInputs'),
    ]
    return dict(manifest='data/mm_wlauslan/manifest.csv', pipeline=pipeline, **options)


train_dataloader = dict(
    dataset=_dataset(
        dict(type='FlipKeypoints', flip_ratio=0.5),
        dict(type='SimulateCamera'),
        dict(type='ToSignerFrame'),
        dict(type='RandomKeypointAffine'),
        views=['Front'],
    )
)
val_dataloader = dict(dataset=_dataset())
test_dataloader = dict(dataset=_dataset())
del _dataset
