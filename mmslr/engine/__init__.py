"""The runner, hooks and optimizer wrappers."""

from mmslr.engine.camera_loop import CameraTestLoop
from mmslr.engine.checkpoint_hook import AtomicCheckpointHook
from mmslr.engine.compile_hook import CompileHook
from mmslr.engine.joining_hook import JoinClipsHook
from mmslr.engine.memory_hook import ReuseMemoryHook
from mmslr.engine.optimizers import CpuAmpOptimWrapper
from mmslr.engine.progress_hook import ProgressBarHook
from mmslr.engine.runner import SignRunner
from mmslr.engine.ssd_hook import SSDHook
from mmslr.engine.step_hooks import FiniteLossHook, StepSeedHook

__all__ = [
    'AtomicCheckpointHook',
    'CameraTestLoop',
    'CompileHook',
    'CpuAmpOptimWrapper',
    'FiniteLossHook',
    'JoinClipsHook',
    'ProgressBarHook',
    'ReuseMemoryHook',
    'SSDHook',
    'SignRunner',
    'StepSeedHook',
]
