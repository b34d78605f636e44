# The paper's recipe in miniature, from random weights, for a generated corpus:
#   mmslr generate --out data/mini --signs 16 --isolated --depth --keypoints --green-screen train \
#     --sentences 384 64 160 --signers 96 16 40 --side-share 1 1 1 --train-views R45 \
#     --random-views train --dev-views L45 R45 --test-views L45 R45
_base_ = '../../small/isolated_video.py'

model = dict(
    backbone=dict(
        arch=dict(embed_dims=32, depths=(2, 2), num_heads=(2, 4), _delete_=True),
        pretrained=None,
        patch_size=(2, 8, 8),
        window_size=(4, 4, 4),
        mlp_ratio=2,
        drop_path_rate=0.0,
        frozen_stages=-1,
        out_indices=(1,),
    ),
    cls_head=dict(in_channels=64, dropout_ratio=0, init_std=0.01),
)


def _pipeline(*steps, **sampling):
    return [
        dict(type='OpenCachedClip', modality='video'),
        dict(type='SampleSignFrames', sampler=dict(type='UniformSample', clip_len=8, **sampling)),
        dict(type='DecodeSignClip', size=(64, 64)),
        *steps,
        dict(type='FormatShape', input_format='NCTHW'),
        dict(type='PackSignInputs'),
    ]


_train = _pipeline(
    dict(type='RandomResizedCrop', area_range=(0.8, 1.0), aspect_ratio_range=(0.9, 1.1)),
    dict(type='Resize', scale=(64, 64), keep_ratio=False),
)
train_dataloader = dict(batch_size=16, dataset=dict(pipeline=_train, views=['Front']))
val_dataloader = dict(batch_size=16, dataset=dict(pipeline=_pipeline(test_mode=True)))
test_dataloader = dict(
    batch_size=16, dataset=dict(pipeline=_pipeline(test_mode=True), split='test')
)
del _pipeline, _train

# The wider models take fewer epochs, so that each trains for about as long.
train_cfg = dict(max_epochs=240, val_interval=40)
optim_wrapper = dict(optimizer=dict(lr=2e-3, weight_decay=0.05))
default_hooks = dict(checkpoint=dict(interval=10))
auto_scale_lr = dict(base_batch_size=16)
