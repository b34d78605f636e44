# The paper's three models. SMPLer-X and StableAnimator each need a GPU, a checkout and an
# environment of their own: set `repo` and `python` to yours.
_base_ = './dwpose.py'

recover = dict(
    type='SMPLerX', repo='third_party/SMPLer-X', python='third_party/SMPLer-X/.venv/bin/python'
)
# StableAnimator takes its background from a picture of the signer, and has this size.
render = dict(type='MeshRenderer', size=(512, 512))
refine = dict(
    type='StableAnimator',
    repo='third_party/StableAnimator',
    python='third_party/StableAnimator/.venv/bin/python',
    estimator=dict(type='MMPoseEstimator'),
)
