"""Peak memory for seven views of a 5-minute video, against that for 15 seconds.

Both are loops of one recording, 400 pixels high at 25 frames a second.
"""

import tempfile
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks import Options
from benchmarks._known_motion import FPS
from benchmarks._timing import Row, row, time_interleaved
from benchmarks.synthesis import seven_views, signer_video
from mmslr.media import open_frames, write_video
from mmslr.media.footage import Footage
from mmslr.safety import InputError

_LOOP, _HEIGHT = 125, 400  # the frames and the height that are kept of the recording


def run(options: Options) -> list[Row]:
    lengths = {'short': 2, 'long': 4} if options.quick else {'short': 15 * FPS, 'long': 300 * FPS}
    with tempfile.TemporaryDirectory() as scratch:
        videos = {name: Path(scratch, f'{name}.mp4') for name in lengths}
        source = signer_video(options, Path(scratch))
        for name, frames in lengths.items():
            _write_loop(source, videos[name], frames)
        seven_views(videos['short'])
        jobs = {name: partial(seven_views, video) for name, video in videos.items()}
        once = replace(options, device='cpu', cpu_time=True, repeats=1)
        timings = time_interleaved(jobs, once, warm_up=False)
    short, long = timings['short'].peak_mb, timings['long'].peak_mb
    if not short or not long:
        raise InputError('Peak memory can be read only on Linux.')
    return [row('synthesis-memory', long / short, 1.25, at_most=True, frames=lengths, **timings)]


def _write_loop(source: Path, path: Path, frames: int) -> None:
    """The recording, forward and backward in turn."""
    recording = open_frames(source)
    width, height = Footage(recording).size
    size = (2 * round(_HEIGHT * width / height / 2), _HEIGHT)
    pictures = list(islice(recording.stream(size=size), _LOOP))
    write_video(path, islice(cycle(pictures + pictures[::-1]), frames), FPS)
