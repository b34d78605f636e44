custom_imports = dict(imports=['mmslr.plugin'])
default_scope = 'mmaction'
runner_type = 'SignRunner'

# The frame rate that the model works at. None takes the usual one of the training clips,
# divided by frame_interval.
fps = None
frame_interval = 1

# A picture model records how its corpus frames the signer, and recognition frames a video so too.
# A benchmark's test reads its clips as they are.
record_framing = True
reframe_test = False

default_hooks = dict(
    logger=dict(type='LoggerHook', interval=50, ignore_last=False),
    checkpoint=dict(type='AtomicCheckpointHook', save_best='wer', rule='less'),
    step_seed=dict(type='StepSeedHook'),
    finite_loss=dict(type='FiniteLossHook'),
    sync_buffers=dict(type='SyncBuffersHook'),
)
env_cfg = dict(
    # Every batch has its own number of frames, and cuDNN would search again for each.
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0),
    dist_cfg=dict(backend='nccl'),
)
log_processor = dict(type='LogProcessor', window_size=50, by_epoch=True)
visualizer = dict(type='Visualizer', vis_backends=[dict(type='LocalVisBackend')])
log_level = 'INFO'
load_from = None
resume = False
