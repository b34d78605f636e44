# Video Swin Base on the depth videos of MM-WLAuslan.
_base_ = './swin_base_rgb_mm_wlauslan.py'

_base_.train_dataloader.dataset.pipeline[0].modality = 'depth'
_base_.val_dataloader.dataset.pipeline[0].modality = 'depth'
_base_.test_dataloader.dataset.pipeline[0].modality = 'depth'
