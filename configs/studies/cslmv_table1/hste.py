# Table 1, HSTE on CSL-MV.
_base_ = '../../peers/hste.py'

train_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
