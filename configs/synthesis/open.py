# The open path, which needs no GPU and no registration:
#   mmslr synthesize data/phoenix2014t/manifest.csv --out data/pt14mv
estimator = dict(type='LiteRTEstimator')
recover = dict(type='RigFit')
rotate = dict(type='PelvisRotation', views=['R90', 'L60', 'R45', 'L30', 'D30', 'U30'])
render = dict(type='MatchedRenderer')

# Past these a training clip is left out, and any other is flagged.
quality = dict(min_body=0.5, min_hand=0.1, max_hand_error=0.04, max_guessed=0.5)

# The paper's benchmark: so many clips of each split get new views.
sample = dict(train=800, dev=100, test=100)
seed = 0
