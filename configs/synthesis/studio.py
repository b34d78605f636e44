# Every signer at one scale, framed closely before a grey wall, whatever the source looks like.
# It suits a figure in a paper. A student learns little of filmed side views from it.
_base_ = './open.py'

render = dict(type='MeshRenderer', size=(256, 256))
