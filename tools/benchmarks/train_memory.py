"""The peak memory of one training step: the low-memory config against ``_plain.py``.

The batch is two side clips of 230 frames at 224 pixels, and each variant runs in a new process.
The baseline needs more than 15 GB.
"""

from dataclasses import replace

from benchmarks import Options
from benchmarks._steps import Batch, warmed_up
from benchmarks._timing import Row, Timing, in_new_process, row, time_interleaved


def run(options: Options) -> list[Row]:
    plain, low_memory = (
        in_new_process(_one_step, options, config)
        for config in (None, 'canonslr_pt14mv_low_memory')
    )
    ratio = low_memory.peak_mb / plain.peak_mb
    return [row('train-memory', ratio, 1 / 3, at_most=True, mmslr=low_memory, plain=plain)]


def _one_step(options: Options, config: str | None) -> Timing:
    batch = Batch((8, 8) if options.quick else (230, 230), 2, options)
    jobs = {'step': warmed_up(config, batch, options)}
    return time_interleaved(jobs, replace(options, repeats=1), warm_up=False)['step']
