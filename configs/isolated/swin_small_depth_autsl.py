# Video Swin Small on the depth videos of AUTSL.
_base_ = './swin_small_rgb_autsl.py'

_base_.train_dataloader.dataset.pipeline[0].modality = 'depth'
_base_.val_dataloader.dataset.pipeline[0].modality = 'depth'
_base_.test_dataloader.dataset.pipeline[0].modality = 'depth'
