"""Timing several ways of doing one job, fairly."""

import gc
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import cv2
import torch

from benchmarks import Options
from mmslr.compat.torch import peak_mb, reset_peak
from mmslr.safety import InputError

Row = dict[str, Any]
Job = Callable[[], object]


@dataclass
class Timing:
    """Each run's seconds, and the most memory in use: the GPU's, or the whole process's."""

    runs: list[float] = field(default_factory=list)
    peak_mb: int | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(self.runs)

    def figures(self) -> dict[str, Any]:
        runs = [round(seconds, 6) for seconds in self.runs]
        return {'seconds': round(self.seconds, 6), 'runs': runs, 'peak_mb': self.peak_mb}


def time_interleaved(
    jobs: Mapping[str, Job], options: Options, warm_up: bool = True
) -> dict[str, Timing]:
    """Run the jobs in turn, ``options.repeats`` times, so that a busy spell slows them all.

    Without ``warm_up``, the caller should have run each job on something small.
    """
    for job in jobs.values() if warm_up else ():
        job()
    timings = {name: Timing() for name in jobs}
    for _ in range(options.repeats):
        for name, job in jobs.items():
            gc.collect()
            reset_peak(options.device)
            start = _clock(options)
            job()
            timing = timings[name]
            timing.runs.append(_clock(options) - start)
            timing.peak_mb = max(peak_mb(options.device) or 0, timing.peak_mb or 0) or None
    return timings


def in_new_process(function: Callable[..., Any], options: Options, *args: Any) -> Any:
    """``function(options, *args)``, in a process whose memory holds nothing from other runs."""
    if options.device == 'cpu' and peak_mb('cpu') is None:
        raise InputError('peak memory on a CPU is read from /proc. Run this on Linux, or on a GPU.')
    context, threads = multiprocessing.get_context('spawn'), torch.get_num_threads()
    with ProcessPoolExecutor(1, context, torch.set_num_threads, (threads,)) as pool:
        try:
            return pool.submit(function, options, *args).result()
        except (BrokenProcessPool, torch.OutOfMemoryError) as error:
            raise InputError('a run died, probably for lack of memory. Free some.') from error


@contextmanager
def one_thread() -> Iterator[None]:
    """As in a dataloader's worker."""
    threads = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    try:
        # ONNX Runtime's sessions go by this.
        with mock.patch.dict(os.environ, OMP_NUM_THREADS='1'):
            yield
    finally:
        torch.set_num_threads(threads[0])
        cv2.setNumThreads(threads[1])


def row(name: str, ratio: float, target: float, *, at_most: bool = False, **figures: Any) -> Row:
    """One line of the report. The target is a floor, or with ``at_most`` a ceiling."""
    met = ratio <= target if at_most else ratio >= target
    raw = {k: v.figures() if isinstance(v, Timing) else v for k, v in figures.items()}
    return {
        'name': name,
        'ratio': round(float(ratio), 3),
        'target': round(target, 3),
        'met': bool(met),
        **raw,
    }


def cpu_time_of_children() -> float:
    """The user and system seconds of the child processes that have ended."""
    times = os.times()
    return times.children_user + times.children_system


def _clock(options: Options) -> float:
    if options.device != 'cpu':
        torch.cuda.synchronize(options.device)
    return time.process_time() if options.cpu_time else time.perf_counter()
