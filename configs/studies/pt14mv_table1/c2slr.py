# Table 1, C2SLR on PT14-MV.
_base_ = '../../peers/c2slr.py'

train_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
val_evaluator = dict(protocol='phoenix2014t')
test_evaluator = dict(protocol='phoenix2014t')
