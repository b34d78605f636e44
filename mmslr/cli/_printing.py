"""Lines that ``recognize`` prints for files and for live streams alike."""

import sys
from pathlib import Path
from typing import Any


def timed_line(gloss: Any) -> str:
    return f'{gloss.gloss}\t{gloss.confidence:.2f}\t{gloss.start:.2f}\t{gloss.end:.2f}'


def announce(paths: list[Path]) -> None:
    for path in paths:
        print(f'Wrote {path}', file=sys.stderr)
