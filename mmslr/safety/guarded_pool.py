"""Work on media files in processes that may hang or crash without taking the command along."""

import faulthandler
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from mmslr.safety import InputError

Job = TypeVar('Job')
Result = TypeVar('Result')
Item = TypeVar('Item')

# How faulthandler's watchdog ends a process.
_TIMED_OUT = 1


class Watchdog:
    """Ends this process after ``limit`` seconds with no progress, even inside a C library."""

    def __init__(self, limit: float) -> None:
        self._limit, self._fed = limit, 0.0
        self._silence = os.open(os.devnull, os.O_WRONLY)

    def feed(self, extra_seconds: float = 0) -> None:
        seconds = self._limit + extra_seconds
        faulthandler.dump_traceback_later(seconds, file=self._silence, exit=True)
        self._fed = 0 if extra_seconds else time.monotonic()

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if time.monotonic() - self._fed > self._limit / 20:
                self.feed()
            yield item


def run_guarded(
    work: Callable[[Job, Watchdog], Result], jobs: Sequence[Job], workers: int, time_limit: float
) -> Iterator[tuple[Job, Result | InputError]]:
    """Yield each job, as it ends, with its result or with the reason why it has none."""
    waiting = list(reversed(jobs))
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            fresh = [_Worker(work, time_limit) for _ in waiting[: workers - len(busy)]]
            busy |= {worker.pipe: worker for worker in fresh}
            for worker in fresh:
                worker.pipe.recv()  # Its greeting: a failure to start is no fault of a file.
                worker.give(waiting.pop())
            for pipe in wait(list(busy)):
                worker = busy[pipe]
                outcome = worker.take()
                job = worker.job
                if waiting and worker.process.is_alive():
                    worker.give(waiting.pop())
                else:
                    busy.pop(pipe).stop()
                yield job, outcome
    finally:
        for worker in busy.values():
            worker.stop()


class _Worker:
    def __init__(self, work: Callable, time_limit: float) -> None:
        # Forking would copy the locks of the threads that torch or OpenCV may have started.
        context = multiprocessing.get_context('spawn')
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, far_end, time_limit), daemon=True)
        self.process.start()
        far_end.close()
        self._time_limit = time_limit

    def give(self, job: object) -> None:
        self.job: Any = job
        self.pipe.send(job)

    def take(self) -> Any:
        try:
            outcome = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            if self.process.exitcode != _TIMED_OUT:
                return InputError('reading it crashes the decoder. Export it again.')
            return InputError(
                f'reading it hangs: no frame came for {self._time_limit:g} s. Export it again, or '
                'raise --time-limit.'
            )
        if isinstance(outcome, Exception) and not isinstance(outcome, InputError):
            raise outcome
        return outcome

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(work: Callable, pipe: Connection, time_limit: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    watchdog = Watchdog(time_limit)
    try:
        pipe.send(None)
        while True:
            job = pipe.recv()
            watchdog.feed()
            try:
                outcome = work(job, watchdog)
            except Exception as error:  # The parent raises it, unless it is an InputError.
                outcome = error
            faulthandler.cancel_dump_traceback_later()
            pipe.send(outcome)
    except (EOFError, ConnectionError):
        return
