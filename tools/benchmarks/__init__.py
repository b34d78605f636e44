"""Speed and memory, each beside its baseline in the same run.

A benchmark is a public module here with ``run(options) -> list[dict]``. Each row has ``name``,
``ratio``, ``target`` and ``met``, and its raw figures. ``tools/benchmark.py`` finds the modules.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    device: str = 'cpu'
    repeats: int = 3
    # Toy sizes, to check that a benchmark runs. Its figures then mean nothing.
    quick: bool = False
    # A recording of a signer, for the benchmarks that can use one.
    video: Path | None = None
    # One thread, timed by the process's CPU time: for a machine that has other work.
    cpu_time: bool = False
    # A folder of synchronized videos of one person, with their calibration in cameras.json.
    cameras: Path | None = None
    # The Python of an environment that has MediaPipe, whose pins do not fit beside mmslr's.
    holistic: Path | None = None
    # The checkout of an earlier mmslr.
    before: Path | None = None
    # How long a recording `segment` makes of the video, by looping it.
    minutes: float = 10
