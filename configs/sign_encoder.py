# What `mmslr pretrain` trains. It made the weights that come with mmslr.
_base_ = './_base_/sign_encoder.py'

pretraining = dict(
    steps=6000,
    styles=[
        # Single signs, as a dictionary shows them and as people teach them.
        dict(clips=112, frames=(12, 32), signs=1, haste=0.0, pauses=0.0, cut=0.03),
        # Careful sentences, and fluent ones.
        dict(clips=32, frames=(32, 56), signs=3, haste=0.35, pauses=0.25, cut=0.3),
        dict(clips=24, frames=(30, 46), signs=5, haste=0.9, pauses=0.03, cut=0.7),
        # Signs that are cut out of sentences, down to one photo.
        dict(clips=56, frames=(1, 11), signs=1, haste=0.85, pauses=0.0, cut=0.95),
    ],
    fidgets=16,
    lr=4e-3,
    weight_decay=0.05,
    scale=20.0,
)

# For `mmslr enroll`: the score above which a clip is an enrolled sign, by the number of signs.
enrolling = dict(temperature=0.06, signs=(1, 3, 12, 2000), thresholds=(0.52, 0.58, 0.62, 0.65))
