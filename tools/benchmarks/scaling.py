"""The time and memory of recognizing a video ten times as long.

The model and the short video are those of ``infer``. Both videos are read in one new process.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import Options
from benchmarks._recognizing import write_footage, write_student
from benchmarks._timing import Row, Timing, in_new_process, row, time_interleaved
from benchmarks._workload import MEAN_FRAMES
from mmslr.apis import inference_recognizer, init_recognizer


def run(options: Options) -> list[Row]:
    frames = 8 if options.quick else MEAN_FRAMES
    with tempfile.TemporaryDirectory() as name:
        checkpoint = write_student(Path(name), options)
        videos = [write_footage(Path(name), count, options) for count in (frames, 10 * frames)]
        short, long = in_new_process(_measure, options, checkpoint, *videos)
    return [
        row('scaling', long.seconds / short.seconds, 11, at_most=True, short=short, long=long),
        row(
            'scaling-memory',
            long.peak_mb / short.peak_mb,
            1.5,
            at_most=True,
            short=short,
            long=long,
        ),
    ]


def _measure(options: Options, checkpoint: Path, short: Path, long: Path) -> tuple[Timing, Timing]:
    recognize = partial(inference_recognizer, init_recognizer(checkpoint, None, options.device))
    jobs = {'short': partial(recognize, short), 'long': partial(recognize, long)}
    # The short video's peak is taken before the long one can have left anything behind.
    alone = time_interleaved({'short': jobs['short']}, replace(options, repeats=1), warm_up=False)
    timings = time_interleaved(jobs, options, warm_up=False)
    return replace(timings['short'], peak_mb=alone['short'].peak_mb), timings['long']
