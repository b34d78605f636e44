# Pictures alone, on the long-tailed benchmark. It is filmed larger, for an estimator, and fewer
# sentences are scored, since every frame must be estimated.
_base_ = 'mmslr::generated/long_tail.py'

generated_corpus = dict(size=224, keypoints=False, dev=dict(sentences=2), test=dict(sentences=80))
