# MSKA at the small size, for keypoints of any layout.
_base_ = './continuous_pose.py'

model = dict(
    backbone=dict(_delete_=True, type='RawKeypoints', layout=None),
    temporal_conv=dict(
        _delete_=True,
        type='MSKAEncoder',
        layout=None,
        channels=(32, 32),
        kernel_sizes=(5, 5),
        strides=(2, 1),
        num_heads=2,
    ),
    temporal_model=dict(_delete_=True, type='MSKABranches', channels=64, hidden_channels=128),
    head=dict(type='AveragedCTCHead'),
)

train_cfg = dict(max_epochs=80)
