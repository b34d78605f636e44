# The points' x and y, as the camera saw them.
_base_ = './rotation.py'

_base_.train_dataloader.dataset.pipeline.pop(3)
