# MSKA at the small size, for keypoints of any layout.
_base_ = './continuous_pose.py'

# MSKA's attention sums up a whole clip. If it also knows where the clip starts, it learns to recite
# each of a few sentences there, and never finds their signs. So positions are hidden.
model = dict(
    backbone=dict(_delete_=True, type='RawKeypoints', layout=None),
    temporal_conv=dict(
        _delete_=True,
        type='MSKAEncoder',
        layout=None,
        channels=(48,),
        kernel_sizes=(9,),
        strides=(2,),
        num_heads=2,
        # One attention map serves a whole clip, so dropout would cut a joint off in every frame.
        dropout=0.0,
        motion=True,
        hide_position=True,
    ),
    temporal_model=dict(
        _delete_=True,
        type='MSKABranches',
        channels=128,
        hidden_channels=128,
        dropout=0.2,
        hide_position=True,
    ),
    head=dict(type='AveragedCTCHead'),
)

train_cfg = dict(max_epochs=100)
