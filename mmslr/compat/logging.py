"""MMEngine's loggers and its notion of the current run.

This can go when a logger's stream is an option, and a runner can be made current.
"""

import functools
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mmengine.logging import MMLogger
from mmengine.utils import ManagerMixin
from tqdm import tqdm

# As the ``extra`` of a record: a brief console leaves it to the log file.
DETAIL = {'is_detail': True}

_LOGGING_MODULES = ('logging', 'mmengine.logging.logger', __name__)


class _StandardError:
    """Whatever ``sys.stderr`` is at the time, since notebooks and tests replace it."""

    def write(self, text: str) -> None:
        # This takes any progress bar off the line, and draws it again below.
        tqdm.write(text, sys.stderr, end='')

    def flush(self) -> None:
        sys.stderr.flush()


def _console_handlers(logger: logging.Logger) -> list[logging.StreamHandler]:
    return [handler for handler in logger.handlers if type(handler) is logging.StreamHandler]


@functools.cache
def log_to_standard_error() -> None:
    """Keep standard output for results."""
    create = MMLogger.__init__

    @functools.wraps(create)
    def create_on_standard_error(logger: MMLogger, *args: Any, **kwargs: Any) -> None:
        create(logger, *args, **kwargs)
        for handler in _console_handlers(logger):
            handler.setStream(_StandardError())

    MMLogger.__init__ = create_on_standard_error


def set_console_level(logger: logging.Logger, level: int | str) -> None:
    for handler in _console_handlers(logger):
        # The other ranks show errors only.
        if handler.level < logging.ERROR:
            handler.setLevel(level)


def keep_console_brief(logger: logging.Logger) -> None:
    """Show warnings, and what mmslr and a user's own parts say, as plain lines."""
    for handler in _console_handlers(logger):
        handler.addFilter(_is_worth_showing)
        handler.setFormatter(_PlainFormatter())


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f'{record.levelname.capitalize()}: ' * (record.levelno > logging.INFO)
        return level + super().format(record)


def _is_worth_showing(record: logging.LogRecord) -> bool:
    if getattr(record, 'is_detail', False) or 'will be deprecated' in str(record.msg):
        return False
    # A record of print_log names that function as its origin, so ask the stack who called it.
    modules = (frame.f_globals.get('__name__', '') for frame, _ in traceback.walk_stack(None))
    caller = next((name for name in modules if name not in _LOGGING_MODULES), '')
    is_upstream = caller.startswith(('mmengine.', 'mmaction.', 'mmcv.'))
    return record.levelno > logging.INFO or not is_upstream


@contextmanager
def staying_current(*instances: ManagerMixin) -> Iterator[None]:
    """Let another runner work, then take back its place as the current logger, hub and so on."""
    try:
        yield
    finally:
        for instance in instances:
            type(instance)._instance_dict.move_to_end(instance.instance_name)
