"""Jobs across processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

from mmslr.safety import InputError

Result = TypeVar('Result')


def run_jobs(jobs: Sequence[Callable[[], Result]], workers: int, lead: int = 1) -> Iterator[Result]:
    """Yield each result as it comes. The jobs must pickle, if there are several workers.

    The first ``lead`` jobs run here, so that numba compiles once and the workers find its cache.
    """
    here = lead if workers > 1 and len(jobs) > lead + 1 else len(jobs)
    yield from (job() for job in jobs[:here])
    if rest := jobs[here:]:
        # Forking would copy the locks of the threads that torch or OpenCV may have started.
        context = multiprocessing.get_context('spawn')
        pool = ProcessPoolExecutor(min(workers, len(rest)), context, _start_worker)
        try:
            with _one_thread_each():
                futures = [pool.submit(job) for job in rest]
            yield from (future.result() for future in as_completed(futures))
        except BrokenProcessPool as error:
            raise InputError(
                'A worker process died, most likely for lack of memory. Run this again with fewer '
                '--workers or cores; finished clips are kept. A script must do its work under '
                "`if __name__ == '__main__':`."
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Libraries size their thread pools on import, from the environment that a worker inherits."""
    unset = {'OMP_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM'} - os.environ.keys()
    os.environ.update(dict.fromkeys(unset, '1'))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
