# The miniature RGB Swin-Small, with another background in place of half the green walls.
_base_ = './swin_small_rgb.py'

_base_.train_dataloader.dataset.pipeline.insert(-2, dict(type='ReplaceGreenScreen', prob=0.5))
