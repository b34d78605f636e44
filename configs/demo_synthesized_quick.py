# What `mmslr demo --synthesize --quick` trains: every step, with too little data to learn from.
_base_ = './demo_synthesized.py'

generated_corpus = dict(
    signs=2,
    sentence_length=(1, 2),
    train=dict(sentences=4, signers=2),
    dev=dict(sentences=1, signers=1),
    test=dict(sentences=1, signers=1),
)
synthesis = dict(sample='1/0/0')
train_cfg = dict(max_epochs=1)
_base_.custom_hooks[0].teacher_options = dict()
param_scheduler = []
