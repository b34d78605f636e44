# The body stays as the camera saw it, and training turns it at random.
_base_ = 'mmslr::generated/any_view.py'

model = dict(backbone=dict(use_depth=False))
_base_.train_dataloader.dataset.pipeline[3:6] = [
    dict(type='RandomKeypointRotation', prob=0.8, yaw=90, pitch=30)
]
_base_.val_dataloader.dataset.pipeline.pop(2)
_base_.test_dataloader.dataset.pipeline.pop(2)
