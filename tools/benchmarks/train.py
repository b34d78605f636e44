"""A student's training step, in real frames a second, against the baseline of ``_plain.py``.

The model has random weights and 1,116 classes. The batch is two clips at 224 pixels, of 88 and 144
frames: the expected shorter and longer of two from PHOENIX-2014T. The shorter is a side view, so it
needs the teacher. Loading is left out, and so is the one pass that fills the teacher's cache.

``train`` is the default config. ``train-fast`` is the fast one, in bfloat16 if the device has it.
"""

from benchmarks import Options
from benchmarks._steps import Batch, warmed_up
from benchmarks._timing import Job, Row, row, time_interleaved
from benchmarks._workload import TYPICAL_BATCH
from mmslr.compat.torch import has_fast_bfloat16
from mmslr.engine.hooks import keep_freed_memory, release_freed_memory

_CONFIGS = {'plain': None, 'float32': 'canonslr_pt14mv', 'fast': 'canonslr_pt14mv_fast'}


def run(options: Options) -> list[Row]:
    lengths = (4, 8) if options.quick else TYPICAL_BATCH
    # The side view has 38% of the frames, and 40% of PT14-MV's training clips are side views.
    batch = Batch(lengths, 1, options)
    jobs = {name: warmed_up(config, batch, options) for name, config in _CONFIGS.items()}
    if options.device == 'cpu':
        jobs = _with_reused_memory(jobs)
    timings = time_interleaved(jobs, options, warm_up=False)
    return [
        row(
            name,
            timings['plain'].seconds / timings[variant].seconds,
            target,
            frames_per_second=round(sum(lengths) / timings[variant].seconds, 2),
            plain_frames_per_second=round(sum(lengths) / timings['plain'].seconds, 2),
            bfloat16=variant == 'fast' and has_fast_bfloat16(options.device),
            mmslr=timings[variant],
            plain=timings['plain'],
        )
        for name, variant, target in (('train', 'float32', 1.5), ('train-fast', 'fast', 3.0))
    ]


def _with_reused_memory(jobs: dict[str, Job]) -> dict[str, Job]:
    """``ReuseMemoryHook`` for the fast config alone. Its first step only claims the memory."""
    others = {name: job for name, job in jobs.items() if name != 'fast'}
    fast = jobs['fast']
    return others | {
        'keep': keep_freed_memory,
        'claim': fast,
        'fast': fast,
        'release': release_freed_memory,
    }
