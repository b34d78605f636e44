"""Telling the user something that is no error."""

import functools
import sys
from collections.abc import Iterable

from mmslr.safety.shards import Shard


def tell(text: str) -> None:
    """On standard error, from the first of a launcher's processes."""
    if Shard.of_launcher().index == 0:
        print(text, file=sys.stderr, flush=True)


@functools.cache
def tell_once(text: str) -> None:
    """For a reader that one command calls many times."""
    tell(text)


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ', '.join(names[:limit]) + (f' and {len(names) - limit} more' * (len(names) > limit))


def counted(number: int, noun: str) -> str:
    """Such as ``1 clip`` and ``1,085 glosses``."""
    ending = '' if number == 1 else 'es' if noun.endswith('s') else 's'
    return f'{number:,} {noun}{ending}'
