# Table 1, MMTLB on CSL-MV.
_base_ = '../../peers/mmtlb.py'

train_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))

# The authors test on the middle 270 pixels of 320.
_base_.val_dataloader.dataset.pipeline[1].size = (266, 266)
_base_.test_dataloader.dataset.pipeline[1].size = (266, 266)
