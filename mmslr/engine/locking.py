"""One training, and one test, at a time in a work directory."""

import errno
import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmengine.dist import is_main_process
from mmengine.logging import print_log

from mmslr.safety import InputError


@contextmanager
def only_one(job: str, folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, and forked workers never hold it."""
    if not is_main_process():
        yield
        return
    with (folder / f'.{job}.lock').open('a') as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):
                raise InputError(
                    f'Another {job} is running in {folder}, and one would replace the results of '
                    'the other. Wait for it, or choose another --work-dir.'
                ) from error
            message = f'{folder} cannot be locked ({error.strerror}). Start no other {job} in it.'
            print_log(message, 'current', logging.WARNING)
        yield
