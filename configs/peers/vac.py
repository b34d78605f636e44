# VAC (Min et al., ICCV 2021): two plain classifiers, the second distilled into the first.
#
# Beside what docs/reproducing.md lists for all peers, it departs from the authors here:
# - They pass copies of a clip's first and last frame through the backbone. This copies the
#   features, which gives the same logits in a test.
_base_ = './smkd.py'

model = dict(
    head=dict(
        share_classifier=False,
        normalize_classifier=False,
        losses=[dict(type='VisualAlignmentLoss', weight=25.0, temperature=8.0)],
    )
)
