# Video Swin Small on the RGB videos of AUTSL.
_base_ = '../_base_/video_swin.py'

train_dataloader = dict(dataset=dict(manifest='data/autsl/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/autsl/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/autsl/manifest.csv'))
