# An ensemble of continuous models is only tested. Its pipeline and glosses come from its members.
_base_ = './runtime.py'

model = dict(type='CSLREnsembleRecognizer', members=dict())

test_dataloader = dict(
    batch_size=2,
    num_workers=4,
    sampler=dict(type='SeededSampler', shuffle=False),
    dataset=dict(type='ContinuousSignDataset', manifest=None, split='test', test_mode=True),
)
test_evaluator = dict(type='WERMetric', protocol='plain')
test_cfg = dict(type='TestLoop')
