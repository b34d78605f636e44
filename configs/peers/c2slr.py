# C2SLR (Zuo and Mak, CVPR 2022): VGG-11, a local Transformer, and two consistency losses.
#   tools/train.py configs/peers/c2slr.py --data MANIFEST
#
# Beside what docs/reproducing.md lists for all peers, it departs from the authors here:
# - They find the top of the head and the wrists with HRNet. This finds the nose and the wrists with
#   mmslr's estimator, once before training. A test needs no keypoints.
# - They crop each frame on its own, and the heatmap does not follow. Here a clip has one crop, and
#   the heatmap follows it.
# - They drop half of the frames at random, or 40% on CSL-Daily. This reads every second frame, and
#   varies the speed by up to 20%.
# - They divide the CTC loss by a sentence's glosses. This weighs the other two losses up instead.
# - Their code gives Adam the weight decay as its ε, and stops once the rate has fallen to a tenth.
#   Here it is the weight decay, and all 60 epochs run.
_base_ = '../_base_/continuous.py'

# A step is a frame, at half the corpus's rate.
frame_interval = 2

model = dict(
    data_preprocessor=dict(mean=[137.0, 134.5, 132.5], std=[255.0] * 3),
    backbone=dict(_delete_=True, type='FrameVGG', pretrained='torchvision://vgg11_bn'),
    neck=dict(type='SpatialAttentionNeck', stages=5),
    temporal_conv=dict(_delete_=True, type='NoTemporalConv'),
    temporal_model=dict(_delete_=True, type='LocalTransformer', window=6.3),
    head=dict(
        # One branch is one linear classifier and one CTC loss.
        type='AveragedCTCHead',
        branches=1,
        # The authors' weights are 1, beside a CTC loss that is divided by a sentence's glosses.
        # mmslr's is not divided, and a sentence of PHOENIX-2014T has about 8.
        losses=[
            dict(type='SpatialConsistencyLoss', stage=5, weight=8.0),
            dict(type='SentenceConsistencyLoss', weight=8.0),
        ],
    ),
)

train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type='OpenSignClip'),
            dict(type='RescaleTime', min_frames=1, max_frames=140, stride=1),
            dict(type='DecodeSignClip', size=(256, 256)),
            dict(type='FindFaceAndHands'),
            dict(type='RandomCrop', size=224),
            dict(type='PackWithFaceAndHands'),
        ]
    )
)

train_cfg = dict(max_epochs=60)
# The layer that embeds a sentence learns ten times more slowly.
optim_wrapper = dict(paramwise_cfg=dict(custom_keys={'head.losses': dict(lr_mult=0.1)}))
param_scheduler = [dict(type='ReduceOnPlateauLR', monitor='wer', factor=0.7, patience=6)]
