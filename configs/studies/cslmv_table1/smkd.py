# Table 1, SMKD on CSL-MV. Each peer keeps its own recipe, with a batch of 2.
_base_ = '../../baseline_csl_daily.py'

train_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))

# The authors resize with Lanczos.
_base_.train_dataloader.dataset.pipeline[2].interpolation = 'lanczos'
_base_.val_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
_base_.test_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
