# The closed loop for a camera that may stand anywhere: every draw of a side view is rendered from
# the kept motion, at a random angle.
_base_ = './canonslr_synthesized.py'

_base_.train_dataloader.dataset.pipeline.insert(3, dict(type='RenderFreshView'))
