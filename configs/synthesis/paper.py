# The paper's three models. SMPLer-X and StableAnimator each need a GPU, a checkout and an
# environment of their own: set `repo` and `python` to yours.
_base_ = './dwpose.py'

recover = dict(
    type='SMPLerX', repo='third_party/SMPLer-X', python='third_party/SMPLer-X/.venv/bin/python'
)
# StableAnimator draws the signer and the room itself, and needs only the figure's pose.
render = dict(size=512, background=(190, 195, 200), variation=0)
refine = dict(
    type='StableAnimator',
    repo='third_party/StableAnimator',
    python='third_party/StableAnimator/.venv/bin/python',
    estimator=dict(type='MMPoseEstimator'),
)
