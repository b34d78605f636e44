"""Work on several processes: a launcher's shards and a pool of workers; and watching work."""

import faulthandler
import multiprocessing
import os
import re
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mmslr.safety.errors import InputError

Item = TypeVar('Item')
Result = TypeVar('Result')
# The rank and the count. Slurm sets its count only under srun, and not in a batch script.
_LAUNCHERS = (('RANK', 'WORLD_SIZE'), ('SLURM_PROCID', 'SLURM_STEP_NUM_TASKS'))
# Libraries size their thread pools by these, as they are imported.
_THREAD_VARIABLES = ('OMP_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM')

_SECONDS_BETWEEN_REPORTS = 0.25

_JobListener = Callable[[int, float], None]
# In a worker, the pipe on which its jobs report their positions.
_to_parent: Any = None

_stop: ContextVar[threading.Event | None] = ContextVar('stop', default=None)
_listener: ContextVar[Callable[[float], None] | None] = ContextVar('listener', default=None)


class Stopped(Exception):
    """Nobody waits for this work any more."""


@contextmanager
def stopping_on(event: threading.Event) -> Iterator[None]:
    """Within the block, ``check_stop`` raises ``Stopped`` once another thread sets ``event``."""
    before = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(before)


def check_stop() -> None:
    if (event := _stop.get()) and event.is_set():
        raise Stopped


@contextmanager
def reporting_to(listener: Callable[[float], None]) -> Iterator[None]:
    """Within the block, ``listener`` gets what ``report_position`` is told."""
    before = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(before)


def report_position(seconds: float) -> None:
    """Say how far into a recording the slow work has come."""
    if listener := _listener.get():
        listener(float(seconds))


@dataclass(frozen=True)
class Shard:
    """This process's place among those that torchrun or Slurm started."""

    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> 'Shard':
        match = re.fullmatch(r'(\d{1,9})/(\d{1,9})', text.strip())
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f'"{text}" is not a shard. Write INDEX/COUNT from 0, such as 0/4.')
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def of_launcher(cls) -> 'Shard':
        for rank, count in _LAUNCHERS:
            if rank in os.environ and count in os.environ:
                return cls.parse(f'{os.environ[rank]}/{os.environ[count]}')
        return cls()

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]


def own_gpu() -> int | None:
    """The index of the GPU that this process should use, or ``None`` if there is none."""
    import torch

    local_rank = int(os.environ.get('LOCAL_RANK') or os.environ.get('SLURM_LOCALID') or 0)
    return local_rank % count if (count := torch.cuda.device_count()) else None


def own_cores() -> int:
    """The cores that this process may use, less those of torchrun's other ranks."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count()
    return max((cores or 1) // int(os.environ.get('LOCAL_WORLD_SIZE') or 1), 1)


def run_jobs(
    jobs: Sequence[Callable[[], Result]],
    workers: int,
    lead: int = 1,
    listener: _JobListener | None = None,
) -> Iterator[Result]:
    """Yield each result as it comes. The jobs must pickle, if there are several workers.

    The first ``lead`` jobs run here, so that numba compiles once and the workers find its cache.
    ``listener`` gets a job's number, and what that job tells ``report_position``.
    """
    here = lead if workers > 1 and len(jobs) > lead + 1 else len(jobs)
    for number, job in enumerate(jobs[:here]):
        with reporting_to(partial(listener, number)) if listener else nullcontext():
            result = job()
        yield result
    with closing(_run_in_workers(jobs, workers, here, listener)) as outcomes:
        for _, outcome in outcomes:
            if isinstance(outcome.exception(), BrokenExecutor):
                raise InputError(
                    'A worker process died, most likely for lack of memory. Run this again with '
                    'fewer --workers or cores; finished clips are kept.'
                ) from outcome.exception()
            yield outcome.result()


class Watchdog:
    """Ends this process after ``limit`` seconds with no progress, even inside a C library.

    It then writes a traceback to ``report``, an open file.
    """

    def __init__(self, limit: float, report: Any) -> None:
        self._limit, self._report, self._fed = limit, report, 0.0

    def feed(self, extra_seconds: float = 0) -> None:
        """Restart the countdown. ``extra_seconds`` allow for one slow step."""
        seconds = self._limit + extra_seconds
        faulthandler.dump_traceback_later(seconds, file=self._report, exit=True)
        self._fed = 0 if extra_seconds else time.monotonic()

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield the items, each of which counts as progress."""
        for item in items:
            if time.monotonic() - self._fed > self._limit / 20:
                self.feed()
            yield item


def run_guarded(
    work: Callable[[Item, Watchdog], Result], items: Sequence[Item], workers: int, time_limit: float
) -> Iterator[tuple[Item, Result | InputError]]:
    """Work on media files in workers, so that a decoder that hangs or crashes fails only its file.

    Yields each item, as it ends, with its result or with the reason why it has none.
    """
    with tempfile.TemporaryDirectory(prefix='mmslr-') as folder:
        reports = [Path(folder, str(number)) for number in range(len(items))]
        pairs = zip(items, reports, strict=True)
        jobs = [partial(_watched, work, item, time_limit, report) for item, report in pairs]
        with closing(_run_in_workers(jobs, workers)) as outcomes:
            for number, outcome in outcomes:
                error = outcome.exception()
                if isinstance(error, BrokenExecutor):
                    error = _cause_of_death(reports[number], time_limit)
                yield items[number], error if isinstance(error, InputError) else outcome.result()


def _watched(work: Callable, item: object, time_limit: float, report: Path) -> Any:
    with report.open('w', encoding='utf-8') as file:
        watchdog = Watchdog(time_limit, file)
        watchdog.feed()
        try:
            result = work(item, watchdog)
        finally:
            faulthandler.cancel_dump_traceback_later()
    report.unlink()
    return result


def _cause_of_death(report: Path, time_limit: float) -> InputError:
    # A worker that never began its job is no fault of the file, so the whole run stops.
    if not report.exists():
        raise InputError(
            'A worker process did not start. Free some memory, or use fewer --workers.'
        )
    if not report.stat().st_size:
        return InputError('reading it crashes the decoder. Export it again.')
    return InputError(
        f'reading it hangs: no frame came for {time_limit:g} s. Export it again, or raise '
        '--time-limit.'
    )


def _run_in_workers(
    jobs: Sequence[Callable[[], Any]],
    workers: int,
    first: int = 0,
    listener: _JobListener | None = None,
) -> Generator[tuple[int, Future], None, None]:
    """Yield the number and the outcome of each job from the ``first`` on, as it ends.

    Each worker has an executor of its own, so that a worker that dies fails only its own job.
    """
    if not (waiting := deque(list(enumerate(jobs))[first:])):
        return
    # loky starts a new Python on every system, and does not run the user's script again in it.
    from loky import ProcessPoolExecutor

    lifeline, own_end = multiprocessing.Pipe(duplex=False)
    reports, to_parent = multiprocessing.Pipe(duplex=False)
    pipes = lifeline, to_parent
    environment = {name: os.environ.get(name, '1') for name in _THREAD_VARIABLES}
    start = partial(
        ProcessPoolExecutor, 1, initializer=_start_worker, initargs=pipes, env=environment
    )
    idle = [start() for _ in range(min(max(workers, 1), len(waiting)))]
    busy: dict[Future, tuple[int, Any]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                (number, job), worker = waiting.popleft(), idle.pop()
                job = partial(_reporting, number, job) if listener else job
                busy[worker.submit(job)] = number, worker
            ended = wait(busy, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done
            while listener and reports.poll():
                listener(*reports.recv())
            for outcome in ended:
                number, worker = busy.pop(outcome)
                idle.append(start() if isinstance(outcome.exception(), BrokenExecutor) else worker)
                yield number, outcome
    finally:
        for _, worker in busy.values():
            worker.shutdown(kill_workers=True)
        for worker in idle:
            worker.shutdown()
        own_end.close()


def _reporting(number: int, job: Callable[[], Result]) -> Result:
    # So short a message is written at once, and the workers can share one pipe.
    with reporting_to(lambda seconds: _to_parent.send((number, seconds))):
        return job()


def _start_worker(lifeline: Any, to_parent: Any) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    global _to_parent
    _to_parent = to_parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        # The system closes the pipe's other end when the parent dies.
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
