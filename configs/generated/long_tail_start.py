# Trains mmslr://patch_resnet, the backbone that long_tail.py starts from. It sees another
# vocabulary and other signers, from the front alone.
_base_ = './long_tail.py'

generated_corpus = dict(
    seed=1,
    signs=100,
    zipf=0.0,
    grammar=0.0,
    keypoints=False,
    train=dict(sentences=1200, signers=600, side_share=0.0),
    dev=dict(sentences=50, side_share=0.0),
    test=dict(sentences=0),
)
model = dict(backbone=dict(pretrained=None))
train_dataloader = dict(batch_size=4)
train_cfg = dict(max_epochs=18)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
