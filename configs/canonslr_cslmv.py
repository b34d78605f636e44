# CanonSLR on CSL-MV, teacher and student:
#   tools/dist_train.sh configs/canonslr_cslmv.py 8
_base_ = './baseline_csl_daily.py'

model = dict(neck=dict(type='TMENeck', stages=(3, 4), top_k=4, key_channels=64))
# With no teacher named, one is derived from this config and trained first.
custom_hooks = [dict(type='SSDHook', teacher=None, anchor='Front', weight=40.0, temperature=8.0)]

train_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))

# The paper gives this one rate, where the single-view recipe halves it for CSL-Daily.
optim_wrapper = dict(optimizer=dict(lr=1e-4))

# The paper's 8 GPUs, with 2 clips each.
auto_scale_lr = dict(base_batch_size=16)
sync_bn = 'torch'
