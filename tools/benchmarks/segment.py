"""The time and the memory of ``mmslr segment`` on a long video of one signer, with no cache.

The video is ``--video``, or a synthetic one 720 pixels high, looped to ``--minutes``. The time is a
share of the video's length. The memory is that of the command and its workers: the peak in the
second half of the run, against that in the first.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av

from benchmarks import Options
from benchmarks._known_motion import FPS, signing
from benchmarks._timing import Row, cpu_time_of_children, row
from mmslr.media import write_video
from mmslr.pose.model_files import model_folder
from mmslr.safety import InputError
from mmslr.safety.workers import own_cores

_BUDGET = 20 / 60  # of the video's length, on two cores
_CORES, _HEIGHT = 2, 720
_SECONDS_BETWEEN_CHECKS = 0.5


def run(options: Options) -> list[Row]:
    if not os.path.isdir('/proc/self'):
        raise InputError('The memory of the workers can be read only on Linux.')
    length = 1.0 if options.quick else 60 * options.minutes
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        source = options.video or _write_signing(scratch / 'signing.mp4', options)
        _write_loop(source, scratch / 'talk.mp4', length)
        start, used = time.perf_counter(), cpu_time_of_children()
        memory = _segment(scratch / 'talk.mp4')
        seconds, cpu_seconds = time.perf_counter() - start, cpu_time_of_children() - used
    share = (cpu_seconds / _CORES if options.cpu_time else seconds) / length
    figures: Row = {'seconds': round(seconds, 1), 'cpu_seconds': round(cpu_seconds, 1)}
    figures |= {'video_seconds': length, 'cores': own_cores()}
    half = len(memory) // 2
    early, late = max(memory[: half + 1]), max(memory[half:])
    return [
        row('segment', share, _BUDGET, at_most=True, **figures),
        row('segment-memory', late / early, 1.1, at_most=True, peak_mb_by_half=[early, late]),
    ]


def _write_signing(path: Path, options: Options) -> Path:
    frames = range(4) if options.quick else None
    write_video(path, signing(seed=0).stream(frames, size=(_HEIGHT, _HEIGHT)), FPS)
    return path


def _write_loop(source: Path, path: Path, seconds: float) -> None:
    """The source's picture again and again, with no new encoding."""
    with av.open(str(path), 'w') as loop:
        with av.open(str(source)) as first:
            copy = loop.add_stream_from_template(first.streams.video[0])
        ticks = 0
        while True:
            offset = ticks
            with av.open(str(source)) as container:
                for packet in container.demux(video=0):
                    if packet.pts is None or packet.dts is None:
                        continue
                    if ticks * packet.time_base >= seconds:
                        return
                    ticks += packet.duration or 0
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = copy
                    loop.mux(packet)
            if ticks == offset:
                raise InputError(f'{source} cannot be looped as it is. Convert it to MP4.')


def _segment(video: Path) -> list[int]:
    """Run the command, and return the megabytes that it and its workers held as it went."""
    command = [sys.executable, '-m', 'mmslr', 'segment', str(video), f'--out={video}.eaf']
    variables = {'XDG_CACHE_HOME': str(video.parent), 'MMSLR_MODELS': str(model_folder())}
    memory = []
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as child:
        while child.returncode is None:
            memory.append(_family_mb(child.pid))
            with suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS_BETWEEN_CHECKS)
    if child.returncode:
        raise InputError('`mmslr segment` failed. Its message is above.')
    return memory


def _family_mb(pid: int) -> int:
    """The resident memory of a process and its children."""
    pages = 0
    for process in Path('/proc').glob('[0-9]*'):
        # A process may end at any moment.
        with suppress(OSError):
            fields = (process / 'stat').read_text().rpartition(')')[2].split()
            if str(pid) in (process.name, fields[1]):
                pages += int(fields[21])
    return max(pages * resource.getpagesize() >> 20, 1)
