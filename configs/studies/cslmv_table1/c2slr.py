# Table 1, C2SLR on CSL-MV.
_base_ = '../../peers/c2slr.py'

train_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
val_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))
test_dataloader = dict(dataset=dict(manifest='data/cslmv/manifest.csv'))

# The authors' settings for CSL-Daily.
model = dict(
    data_preprocessor=dict(mean=[174.6, 170.1, 162.7]),
    temporal_model=dict(window=5.0, query_context=False),
)
