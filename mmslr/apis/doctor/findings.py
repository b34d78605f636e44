"""What one check finds."""

import traceback
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """``trace`` is the traceback of a failure that mmslr has no remedy for."""

    status: Literal['ok', 'note', 'skipped', 'failed']
    subject: str
    detail: str
    trace: str = ''

    @classmethod
    def of_error(cls, subject: str, error: Exception, remedy: str = '') -> 'Finding':
        first_line = str(error).strip().partition('\n')[0].rstrip('.')
        detail = f'{type(error).__name__}: {first_line}. {remedy}'.strip()
        trace = '' if remedy else ''.join(traceback.format_exception(error))
        return cls('failed', subject, detail, trace)
