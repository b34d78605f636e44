# The miniature RGB Swin-Large, with another background in place of half the green walls.
_base_ = './swin_large_rgb.py'

_base_.train_dataloader.dataset.pipeline.insert(-2, dict(type='ReplaceGreenScreen', prob=0.5))
# The task is harder, and a wide model needs the small one's epochs at a lower rate.
train_cfg = dict(max_epochs=240)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
