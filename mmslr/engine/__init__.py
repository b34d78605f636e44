"""The runner, with its hooks, metrics and optimizers; and torch as a back end of recognition."""

from mmslr.engine.camera_loop import CameraTestLoop
from mmslr.engine.checkpoint_hook import AtomicCheckpointHook
from mmslr.engine.hooks import (
    CompileHook,
    FiniteLossHook,
    JoinClipsHook,
    ReuseMemoryHook,
    StepSeedHook,
)
from mmslr.engine.metrics import SignAccuracyMetric, WERMetric
from mmslr.engine.optimizers import CpuAmpOptimWrapper
from mmslr.engine.progress_hook import ProgressBarHook
from mmslr.engine.runner import SignRunner
from mmslr.engine.show_hook import GlossVisualizationHook
from mmslr.engine.ssd_hook import SSDHook

__all__ = [
    'AtomicCheckpointHook',
    'CameraTestLoop',
    'CompileHook',
    'CpuAmpOptimWrapper',
    'FiniteLossHook',
    'GlossVisualizationHook',
    'JoinClipsHook',
    'ProgressBarHook',
    'ReuseMemoryHook',
    'SSDHook',
    'SignAccuracyMetric',
    'SignRunner',
    'StepSeedHook',
    'WERMetric',
]
