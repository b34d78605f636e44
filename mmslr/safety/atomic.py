"""Files that are written whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmslr.safety.errors import InputError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a hidden name to write to, which replaces ``path`` if the block succeeds.

    The name keeps the suffix, since many writers choose their format by it.
    """
    path = Path(path)
    partial = path.with_name(f'.partial-{os.getpid()}-{path.name}')
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open('rb+') as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f'Cannot write {path}: {error.strerror or error}. Free some space or choose another '
            'place. An earlier file of that name is unchanged.'
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(text.encode('utf-8'))


def write_json(path: str | Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + '\n')


def refuse_overwrite(output: str | Path, inputs: Iterable[str | Path | None]) -> None:
    """Stop before an output takes the place of a file that it is made from."""
    refuse_overwrites([output], inputs)


def refuse_overwrites(outputs: Iterable[str | Path], inputs: Iterable[str | Path | None]) -> None:
    """The same for every output against every input, with one look at each file."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for path in filter(None, inputs) if existing else ():
        if (identity := _identity(path)) in existing:
            raise InputError(
                f'{existing[identity]} is an input, and would be lost. Name another output.'
            )


def _identity(path: str | Path) -> tuple[int, ...]:
    """Equal for all the names and links of one file, and empty where there is none."""
    if not os.path.exists(path):
        return ()
    status = os.stat(path)
    return status.st_dev, status.st_ino
