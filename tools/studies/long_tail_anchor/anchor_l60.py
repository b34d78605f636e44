# The teacher's view is L60, on the long-tailed benchmark.
_base_ = '../long_tail_table3/ssd.py'

_base_.custom_hooks[0].anchor = 'L60'
# Only the sentences with side views have this one, so it takes more epochs to learn them.
_base_.custom_hooks[0].teacher_options.train_cfg.max_epochs = 60
