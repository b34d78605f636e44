# CanonSLR on PT14-MV, teacher and student:
#   tools/dist_train.sh configs/canonslr_pt14mv.py 8
_base_ = './baseline_phoenix2014t.py'

model = dict(neck=dict(type='TMENeck', stages=(3, 4), top_k=4, key_channels=64))
# With no teacher named, one is derived from this config and trained first.
custom_hooks = [dict(type='SSDHook', teacher=None, anchor='Front', weight=40.0, temperature=8.0)]

train_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/pt14mv/manifest.csv'))

# The paper's 8 GPUs, with 2 clips each. An epoch has an eighth of the updates of VAC's recipe.
auto_scale_lr = dict(base_batch_size=16)
sync_bn = 'torch'
