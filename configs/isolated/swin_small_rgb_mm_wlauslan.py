# Video Swin Small on the RGB videos of MM-WLAuslan.
_base_ = '../_base_/video_swin.py'

train_dataloader = dict(dataset=dict(manifest='data/mm_wlauslan/manifest.csv', views=['Front']))
val_dataloader = dict(dataset=dict(manifest='data/mm_wlauslan/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/mm_wlauslan/manifest.csv'))
