# The any-view recipe at full size, on the videos of PHOENIX-2014T. It has not been trained.
_base_ = './_base_/any_view.py'

train_dataloader = dict(dataset=dict(manifest='data/phoenix2014t/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/phoenix2014t/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/phoenix2014t/manifest.csv'))
val_evaluator = dict(protocol='phoenix2014t')
test_evaluator = dict(protocol='phoenix2014t')
