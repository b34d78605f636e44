# For a camera that may stand anywhere: as many side clips, but each from an angle of its own.
# That helps at angles that the six fixed views lack, and costs accuracy on those six.
_base_ = './canonslr_long.py'

generated_corpus = dict(train=dict(random_views=True))
