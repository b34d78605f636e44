"""The whole of ``mmslr search`` on ten cached hours, and its memory against that for one hour.

Keypoint files of generated signing stand in for ten long videos, whose landmarks would take hours
to find. The many short videos are copies of one. They share their vectors in the cache, but each
copy's are looked up, read and compared as another video's would be.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import Options
from benchmarks._known_motion import FPS, signing
from benchmarks._timing import Row, Timing, cpu_time_of_children, row
from mmslr.generated.endless import Style, draw_signs, film, sign_sentences
from mmslr.media import write_keypoints, write_video
from mmslr.pose.model_files import model_folder
from mmslr.safety import InputError
from mmslr.structures import Timeline
from mmslr.structures.sign_landmarks import HANDS, RATE

_BUDGET = 5.0  # seconds
_HOURS, _SHORT_SECONDS, _QUERY_SECONDS = 10, 20, 2
_SENTENCES, _SIGNS, _SENTENCE_FRAMES = 60, 4, 60
# A child's own `ru_maxrss` would start at this process's, so it reports its peak itself.
_MMSLR = """
import sys
from mmslr.cli.main import main
status = main(sys.argv[1:])
print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])
sys.exit(status)
"""


def run(options: Options) -> list[Row]:
    if sys.platform != 'linux':
        raise InputError('peak memory is read from /proc. Run this on Linux.')
    hour = 2 * _SHORT_SECONDS if options.quick else 3600
    hours = 2 if options.quick else _HOURS
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        query = _write_video(scratch / 'query.mp4', options)
        long = _write_talks(scratch / 'long', hours, hour)
        short = scratch / 'short'
        short.mkdir()
        for number in range(files := hours * hour // _SHORT_SECONDS):
            shutil.copy(query, short / f'{number}.mp4')
        ten, one, many = (_time(query, path, options) for path in (long[0].parent, long[0], short))
    assert ten.peak_mb and one.peak_mb
    return [
        row('search', ten.seconds / _BUDGET, 1.0, at_most=True, files=hours, time=ten),
        row(
            'search-short-files', many.seconds / _BUDGET, 1.0, at_most=True, files=files, time=many
        ),
        row('search-memory', ten.peak_mb / one.peak_mb, 1.1, at_most=True, ten=ten, one=one),
    ]


def _write_video(path: Path, options: Options) -> Path:
    """The query's seconds, over and over."""
    frames = list(signing(seed=0).stream(range(_QUERY_SECONDS * FPS)))
    write_video(path, frames * (1 if options.quick else _SHORT_SECONDS // _QUERY_SECONDS), FPS, 35)
    return path


def _write_talks(folder: Path, count: int, seconds: int) -> list[Path]:
    """Each holds the same sentences, drawn in an order of its own."""
    rng, style = np.random.default_rng(0), Style(_SIGNS, haste=0.3, pauses=0, cut=0)
    signs = draw_signs(rng, _SENTENCES * _SIGNS)
    shown = sign_sentences(rng, signs, np.zeros(_SENTENCES * _SIGNS, bool), style, _SENTENCE_FRAMES)
    hands = film(rng, shown.poses, np.zeros(_SENTENCES, bool))[:, :, HANDS]
    paths = [folder / f'{number}.npy' for number in range(count)]
    for path in paths:
        order = rng.integers(_SENTENCES, size=round(seconds * RATE / _SENTENCE_FRAMES))
        points = np.concatenate(hands[order])
        write_keypoints(path, points, 'hands42:xyzc', Timeline.regular(len(points), RATE))
    return paths


def _time(query: Path, corpus: Path, options: Options) -> Timing:
    """The first run fills the cache, and is not counted."""
    command = [sys.executable, '-c', _MMSLR, 'search', query, corpus, f'--end={_QUERY_SECONDS}']
    variables = {'XDG_CACHE_HOME': str(query.parent / 'cache'), 'MMSLR_MODELS': str(model_folder())}
    if options.cpu_time:
        variables |= {'OMP_NUM_THREADS': '1', 'OPENBLAS_NUM_THREADS': '1'}
    clock = cpu_time_of_children if options.cpu_time else time.perf_counter
    runs, peaks = [], []
    for _ in range(options.repeats + 1):
        start = clock()
        done = subprocess.run(
            list(map(str, command)), env=os.environ | variables, stdout=subprocess.PIPE
        )
        runs.append(clock() - start)
        if done.returncode:
            raise InputError(f'`mmslr search` failed on {corpus}. Its message is above.')
        peaks.append(int(done.stdout.split()[-1]) >> 10)
    return Timing(runs[1:], max(peaks[1:]))
