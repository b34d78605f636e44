# The skeleton stream in miniature, with random rotation.
_base_ = './skeleton_no_rotation.py'

_base_.train_dataloader.dataset.pipeline[4].update(prob=0.3, yaw=30, pitch=10)
