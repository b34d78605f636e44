# The any-view recipe at full size, on the videos of CSL-Daily. It has not been trained.
_base_ = './_base_/any_view.py'

train_dataloader = dict(dataset=dict(manifest='data/csl_daily/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/csl_daily/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/csl_daily/manifest.csv'))
