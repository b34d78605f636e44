# Video Swin Small on the RGB videos of WLASL.
_base_ = '../_base_/video_swin.py'

# Videos are missing from every download, so a gloss may have no clip to train on.
train_dataloader = dict(dataset=dict(manifest='data/wlasl/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/wlasl/manifest.csv', allow_unknown=True))
test_dataloader = dict(dataset=dict(manifest='data/wlasl/manifest.csv', allow_unknown=True))
