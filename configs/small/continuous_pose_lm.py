# A small keypoint corpus on a CPU, decoded with a trigram of its training sentences:
#   tools/train.py configs/small/continuous_pose_lm.py --data MANIFEST
_base_ = './continuous_pose.py'

model = dict(
    # A BiLSTM would learn so few sentences by heart, and leave the trigram nothing to add.
    temporal_model=dict(_delete_=True, type='NoSequenceModel'),
    head=dict(conv_loss_weight=0.0, decoder=dict(language_model=dict(order=3))),
)
train_cfg = dict(max_epochs=120)
