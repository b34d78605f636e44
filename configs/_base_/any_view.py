# The small any-view recipe at the size of a large corpus, with every frame and the face.
# Its settings are guesses.
_base_ = '../small/any_view_graph.py'

frame_interval = 1

model = dict(
    backbone=dict(
        channels=(64, 128, 256), out_channels=1024, kernel_size=5, face_parts=('face', 'mouth')
    ),
    temporal_conv=dict(channels=1024, kernel_size=5, pools=(2, 2)),
    temporal_model=dict(num_layers=2),
    head=dict(normalize_classifier=True),
)

for _name in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
    _base_[_name].num_workers = 4
    _base_[_name].dataset.pipeline[0].stream.rate = None
del _name
_base_.train_dataloader.dataset.pipeline[1].update(min_frames=32, stride=4)
test_dataloader = dict(dataset=dict(split='test'))
fps = None

train_cfg = dict(max_epochs=40, val_interval=1)
optim_wrapper = dict(optimizer=dict(lr=4e-4))
default_hooks = dict(checkpoint=dict(interval=1))
