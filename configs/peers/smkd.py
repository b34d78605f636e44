# SMKD (Hao et al., ICCV 2021): one normalised classifier for both heads, as the recipe has.
#   tools/train.py configs/peers/smkd.py --data MANIFEST
_base_ = '../_base_/continuous.py'

# The authors resize with Lanczos.
_base_.train_dataloader.dataset.pipeline[2].interpolation = 'lanczos'
_base_.val_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
_base_.test_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
