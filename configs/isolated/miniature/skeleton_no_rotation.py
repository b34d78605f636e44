# The skeleton stream in miniature, with no rotation.
_base_ = '../../small/isolated_pose.py'

# A generated sign lasts about nine frames.
_base_.train_dataloader.dataset.pipeline[2].sampler.clip_len = 8
_base_.val_dataloader.dataset.pipeline[1].sampler.clip_len = 8
_base_.test_dataloader.dataset.pipeline[1].sampler.clip_len = 8
train_dataloader = dict(dataset=dict(views=['Front']))
test_dataloader = dict(dataset=dict(split='test'))
train_cfg = dict(max_epochs=20, val_interval=20)
