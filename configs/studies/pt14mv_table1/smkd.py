# Table 1, SMKD on PT14-MV. Each peer keeps its own recipe, with a batch of 2.
_base_ = '../../baseline_phoenix2014t.py'

train_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))

# The authors resize with Lanczos.
_base_.train_dataloader.dataset.pipeline[2].interpolation = 'lanczos'
_base_.val_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
_base_.test_dataloader.dataset.pipeline[1].interpolation = 'lanczos'
