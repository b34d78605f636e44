# The closed loop: side views come from `mmslr synthesize`, and the test's are filmed.
# It reads that command's manifest as it is, or a packed one.
_base_ = './canonslr_recommended.py'

# The estimator needs larger pictures than the model does. No training sentence is filmed twice.
generated_corpus = dict(
    size=224,
    train=dict(side_share=0),
    dev=dict(sentences=12),
    test=dict(sentences=40),
)
# What `mmslr demo` and `mmslr study` then synthesize: the default config, with these changes.
synthesis = dict(sample='80/0/0')

_base_.train_dataloader.dataset.pipeline[0].size = (64, 64)
_base_.val_dataloader.dataset.pipeline[0].size = (64, 64)
_base_.test_dataloader.dataset.pipeline[0].size = (64, 64)
_base_.train_dataloader.dataset.pipeline.insert(-1, dict(type='RandomFraming'))
reframe_test = True
train_cfg = dict(max_epochs=30)
