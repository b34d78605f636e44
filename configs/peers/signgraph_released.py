# SignGraph as its authors' code runs, and as a converted checkpoint needs it: the same pairs of
# cells join all frames, whatever they show.
_base_ = './signgraph.py'

model = dict(
    neck=[dict(neck, fixed_pairs=True) for neck in _base_.model.neck], edge_copies='frames'
)
