# What `mmslr pretrain` trains. It made the weights that come with mmslr.
_base_ = './_base_/sign_encoder.py'

pretraining = dict(steps=2400, signs=160, idle=12, lr=2.5e-3, weight_decay=0.05, scale=14.0)
