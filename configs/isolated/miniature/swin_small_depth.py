# Video Swin Small in miniature, on depth.
_base_ = './swin_small_rgb.py'

_base_.train_dataloader.dataset.pipeline[0].modality = 'depth'
_base_.val_dataloader.dataset.pipeline[0].modality = 'depth'
_base_.test_dataloader.dataset.pipeline[0].modality = 'depth'
