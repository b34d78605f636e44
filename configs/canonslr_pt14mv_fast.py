# CanonSLR on PT14-MV with every lever for speed. docs/training.md says which change results.
_base_ = './canonslr_pt14mv.py'

# For a GPU older than Ampere, use dtype='float16'.
optim_wrapper = dict(type='AmpOptimWrapper', dtype='bfloat16', optimizer=dict(fused=True))
custom_hooks = [
    dict(_base_.custom_hooks[0], cache_logits=True),
    # The first of these acts on a GPU, and the second on a CPU.
    dict(type='CompileHook'),
    dict(type='ReuseMemoryHook'),
]
train_dataloader = dict(batch_sampler=dict(type='BalancedBatchSampler'), pin_memory=True)
