# The any-view recipe at full size, on the RGB videos of MM-WLAuslan. It has not been trained.
_base_ = '../small/any_view_isolated.py'

model = dict(
    backbone=dict(channels=(64, 128, 256), out_channels=1024, face_parts=('face', 'mouth')),
    temporal_model=dict(num_layers=2),
    cls_head=dict(scale=32),
)


def _loader(split, **options):
    dataset = dict(manifest='data/mm_wlauslan/manifest.csv', split=split, **options)
    return dict(batch_size=32, num_workers=4, dataset=dataset)


train_dataloader = _loader('train', views=['Front'])
val_dataloader = _loader('dev')
test_dataloader = _loader('test')
del _loader

train_cfg = dict(max_epochs=40, val_interval=1)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
default_hooks = dict(checkpoint=dict(interval=1))
auto_scale_lr = dict(base_batch_size=32)
