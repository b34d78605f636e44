# The teacher's view is R45, on the long-tailed benchmark.
_base_ = '../long_tail_table3/ssd.py'

_base_.custom_hooks[0].anchor = 'R45'
# Only the sentences with side views have this one, so it takes more epochs to learn them.
_base_.custom_hooks[0].teacher_options.train_cfg.max_epochs = 60
