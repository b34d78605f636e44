# SMKD (Hao et al., ICCV 2021): one normalised classifier for both heads, as the recipe has.
#   tools/train.py configs/peers/smkd.py --data MANIFEST
#
# Beside what docs/reproducing.md lists for all peers, it departs from the authors here:
# - They pass copies of a clip's first and last frame through the backbone. This copies the
#   features, which gives the same logits in a test.
_base_ = '../_base_/continuous.py'

# The authors resize with Lanczos.
_base_.train_dataloader.dataset.pipeline[2].interpolation = 'lanczos'
_base_.val_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
_base_.test_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
