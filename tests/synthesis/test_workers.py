import os
import subprocess
import sys
from functools import partial

import pytest

from mmslr.safety import InputError
from mmslr.safety.workers import report_position, run_jobs


def test_a_dead_worker_ends_the_run_with_a_message():
    with pytest.raises(InputError, match='A worker process died'):
        list(run_jobs([os.getpid, partial(os._exit, 1), os.getpid], workers=2))


def test_a_script_needs_no_main_guard_and_its_workers_do_not_outlive_it(tmp_path):
    (tmp_path / 'script.py').write_text(
        'import os, time\n'
        'from mmslr.safety.workers import run_jobs\n'
        'def job(): print("working", flush=True); time.sleep(600)\n'
        'list(run_jobs([job, job], workers=2, lead=0))\n'
    )
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.DEVNULL, 'text': True}
    with subprocess.Popen([sys.executable, tmp_path / 'script.py'], **pipes) as script:
        seen = ''
        while seen.count('working') < 2:
            seen += (line := script.stdout.readline())
            assert line
        script.kill()
        # The workers hold this pipe too, so it ends only when they have.
        script.communicate(timeout=60)


@pytest.mark.parametrize('workers', [1, 2])
def test_a_listener_hears_each_jobs_position(workers):
    heard = []
    jobs = [partial(report_position, seconds) for seconds in (5, 6, 7)]
    list(run_jobs(jobs, workers, listener=lambda *report: heard.append(report)))
    assert sorted(heard) == [(0, 5), (1, 6), (2, 7)]
