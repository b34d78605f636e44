"""Telling the user things on standard error: notices, and the progress of a long loop."""

import functools
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

from mmslr.safety.workers import Shard

# Seconds between the lines of a log. They grow apart, so that a week's run does not flood it.
_FIRST_LINE, _FEWEST_SECONDS, _MOST_SECONDS = 10, 30, 600

Item = TypeVar('Item')


def tell(text: str, every_rank: bool = False) -> None:
    """Print a notice on standard error, above any progress bar.

    A launcher's processes mostly have the same to say, so by default only the first says it.
    """
    if every_rank or Shard.of_launcher().index == 0:
        tqdm.write(text, sys.stderr)
        sys.stderr.flush()


@functools.cache
def tell_once(text: str) -> None:
    """``tell``, for code that runs many times in one command."""
    tell(text)


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ', '.join(names[:limit]) + (f' and {len(names) - limit} more' * (len(names) > limit))


def counted(number: int, noun: str) -> str:
    """Such as ``1 clip`` and ``1,085 glosses``."""
    ending = '' if number == 1 else 'es' if noun.endswith('s') else 's'
    return f'{number:,} {noun}{ending}'


class Progress:
    """How far a loop has come, and how long it will take.

    A terminal gets a bar that is redrawn, and a file gets a whole line now and then.

    Args:
        total, done: The steps in all, and those that an earlier run has taken.
        delay: The seconds before a bar appears.
    """

    def __init__(self, title: str, total: int, done: int = 0, delay: float = 0) -> None:
        self._title, self._total, self._done = title, total, done
        self._start = monotonic()
        self._next_line = self._start + _FIRST_LINE
        # The first step also starts workers and warms caches, so the pace is taken after it.
        self._first: tuple[int, float] | None = None
        self._bar = None
        if sys.stderr.isatty():
            literal = title.replace('{', '{{').replace('}', '}}')
            self._bar = tqdm(
                total=total,
                initial=done,
                bar_format=f'{literal}: {{percentage:3.0f}}% |{{bar:20}}| {{desc}}',
                dynamic_ncols=True,
                delay=delay,
                leave=False,
                miniters=0,
            )

    @property
    def time_left(self) -> str:
        """Such as ``3 min left``. It is empty before the pace is known, and at the end."""
        if self._first is None or not self._first[0] < self._done < self._total:
            return ''
        steps, moment = self._first
        pace = (monotonic() - moment) / (self._done - steps)
        return f'{duration(pace * (self._total - self._done))} left'

    def show(self, done: int, *details: str) -> None:
        now, self._done = monotonic(), done
        self._first = self._first or (done, now)
        text = ', '.join(filter(None, (*details, self.time_left)))
        if self._bar is not None:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(done - self._bar.n)
        elif now >= self._next_line and done < self._total:
            self._print(text)
            wait = min(max((now - self._start) / 20, _FEWEST_SECONDS), _MOST_SECONDS)
            self._next_line = now + wait

    def finish(self) -> None:
        self.close()
        self._print(f'took {duration(monotonic() - self._start)}')

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _print(self, text: str) -> None:
        percent = 100 * self._done // self._total if self._total else 100
        tell(f'{self._title}: {percent}%, {text}'.rstrip(', '), every_rank=True)


def tracked(items: Iterable[Item], title: str, total: int, done: int = 0) -> Iterator[Item]:
    """The items, with their ``Progress``. Each is one step."""
    with closing(Progress(title, total, done)) as progress:
        for number, item in enumerate(items, done + 1):
            progress.show(number, f'{number:,} of {total:,}')
            yield item


def duration(seconds: float) -> str:
    if (whole := max(round(seconds), 1)) < 100:
        return f'{whole} s'
    hours, minutes = divmod(round(seconds / 60), 60)
    return f'{hours} h {minutes} min' if hours else f'{minutes} min'
