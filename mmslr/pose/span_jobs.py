"""Jobs that each follow a signer through a span of video: on all cores, with one progress."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from mmslr.safety.notices import Progress, duration
from mmslr.safety.workers import own_cores, run_jobs

Result = TypeVar('Result')

# A worker takes seconds to start, which less video does not repay.
_SECONDS_WORTH_A_WORKER = 5
# Opening a video and looking for its signer take as long as following them for so many seconds.
_SECONDS_TO_START = 0.5
_STEPS_A_SECOND = 10


def run_over_spans(
    title: str, jobs: Sequence[Callable[[], Result]], spans: Sequence[tuple[float, float]]
) -> Generator[tuple[int, Result], None, None]:
    """Yield each job's number and result, as it ends.

    Args:
        title: Names the work in its progress.
        jobs: They must pickle. Each tells ``report_position`` how far it has come.
        spans: Where each job starts and ends in its recording, in seconds.
    """
    if not jobs:
        return
    lengths = [end - start + _SECONDS_TO_START for start, end in spans]
    workers = min(own_cores(), int(sum(lengths) / _SECONDS_WORTH_A_WORKER))
    steps = [round(length * _STEPS_A_SECOND) for length in lengths]
    taken, done = [0] * len(jobs), 0
    video = f'{duration(sum(end - start for start, end in spans))} of video'

    def advance(number: int, seconds: float) -> None:
        nonlocal done
        reached = round((seconds - spans[number][0]) * _STEPS_A_SECOND)
        # A job starts again if it sees a second person.
        gained = min(reached, steps[number]) - taken[number]
        if gained > 0:
            taken[number] += gained
            done += gained
            progress.show(done, video)

    numbered = [partial(_numbered, number, job) for number, job in enumerate(jobs)]
    with closing(Progress(title, sum(steps), delay=1)) as progress:
        for number, result in run_jobs(numbered, workers, lead=0, listener=advance):
            advance(number, spans[number][1] + 2 * _SECONDS_TO_START)
            yield number, result


def _numbered(number: int, job: Callable[[], Result]) -> tuple[int, Result]:
    return number, job()
