import os
from functools import partial

import pytest

from mmslr.safety import InputError
from mmslr.safety.workers import run_jobs


def test_a_dead_worker_ends_the_run_with_a_message():
    with pytest.raises(InputError, match='A worker process died'):
        list(run_jobs([os.getpid, partial(os._exit, 1), os.getpid], workers=2))
