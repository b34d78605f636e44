# SignGraph as its authors' code runs, and as a converted checkpoint needs it: the same pairs of
# cells join all frames, whatever they show.
#
# Their code gives every pair the same score before it takes the best 49, and CUDA takes the first.
# So the top left cell is joined to the first 49 cells of the next frame.
_base_ = './signgraph.py'

model = dict(
    neck=[dict(neck, fixed_pairs=True) for neck in _base_.model.neck], edge_copies='frames'
)
