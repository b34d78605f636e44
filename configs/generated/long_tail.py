# The baseline of a synthetic benchmark with the paper's proportions.
#
# To run on a CPU, it departs from the paper here:
# - Pictures have 48 pixels, not 224, at 8 frames/s. Signers are right-handed, and never flipped.
# - The backbone is a PatchResNet that is pretrained on other generated signs, not ResNet-18.
# - TME, in long_tail_canonslr.py, sees 6×6 and 3×3 maps with d = 16, not 14×14 and 7×7.
# - The 1D CNN and the BiLSTM are 96 wide, not 1,024, and the BiLSTM has one layer, not two.
# - AdamW follows a cosine for 10 epochs, where the paper has Adam for 40.
_base_ = './baseline.py'

generated_corpus = dict(
    signs=120,
    zipf=1.0,
    grammar=0.5,
    fps=8.0,
    sign_seconds=0.5,
    keypoints=True,
    train=dict(sentences=480, side_share=0.11),
    dev=dict(sentences=100, signers=50),
    test=dict(sentences=500, signers=250),
)
frame_interval = 1

model = dict(backbone=dict(strides=(2, 1, 2), pretrained='mmslr://patch_resnet'))

_open = dict(type='OpenCachedClip', size=(52, 52))
_decode = dict(type='DecodeSignClip', size=(52, 52))
_pack = dict(type='PackSignInputs')
_rescale = dict(type='RescaleTime', scale_range=(0.9, 1.1), min_frames=4, stride=2)
_train = [_open, _rescale, _decode, dict(type='RandomCrop', size=48), _pack]
_test = [_open, _decode, dict(type='CenterCrop', crop_size=48), _pack]
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=_train))
val_dataloader = dict(dataset=dict(pipeline=_test))
test_dataloader = dict(dataset=dict(pipeline=_test))
del _open, _decode, _pack, _rescale, _train, _test

# Dev is scored once, after the last epoch, so it chooses no checkpoint.
train_cfg = dict(max_epochs=10, val_interval=1000)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
auto_scale_lr = dict(base_batch_size=8)
default_hooks = dict(checkpoint=dict(interval=5))
