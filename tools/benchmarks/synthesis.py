"""CPU-seconds per 100 frames for seven views, and for a further view of the kept motion.

It times ``mmslr synthesize`` in one process, after a warm-up, from opening the video to writing
the manifest. The seven are the six default views and ``FrontRendered``.
"""

import itertools
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks import Options
from benchmarks._known_motion import FPS, signing
from benchmarks._timing import Row, Timing, row, time_interleaved
from mmslr.apis.configs import load_config
from mmslr.apis.synthesis import DEFAULT_CONFIG, synthesize_views
from mmslr.media import open_frames, write_video

_BUDGET, _FURTHER_BUDGET = 15.0, 1.0


def run(options: Options) -> list[Row]:
    options = replace(options, device='cpu', cpu_time=True)
    with tempfile.TemporaryDirectory() as scratch:
        video = signer_video(options, Path(scratch))
        frames = len(open_frames(video).timeline)
        kept, yaws = Path(scratch, 'kept'), itertools.count(1)

        def further_view() -> None:
            config = load_config(DEFAULT_CONFIG, {'rotate.views': [f'R{next(yaws)}']})
            synthesize_views(video, kept, config)

        further_view()  # This one also fits.
        work = {'all': lambda: seven_views(video), 'further': further_view}
        timings = time_interleaved(work, options)

    def result(name: str, timing: Timing, budget: float) -> Row:
        seconds = 100 * timing.seconds / frames
        figures = {'cpu_seconds_per_100_frames': round(seconds, 2), 'frames': frames}
        return row(name, seconds / budget, 1.0, at_most=True, **figures, clip=timing)

    return [
        result('synthesis', timings['all'], _BUDGET),
        result('synthesis-further-view', timings['further'], _FURTHER_BUDGET),
    ]


def signer_video(options: Options, scratch: Path) -> Path:
    """The user's recording, or else a synthetic one."""
    if options.video:
        return options.video
    film = signing(seed=0, signs=7)
    write_video(scratch / 'signer.mp4', film.stream(range(3) if options.quick else None), FPS)
    return scratch / 'signer.mp4'


def seven_views(video: Path) -> None:
    """All that the command does, from opening the file and the networks to the manifest."""
    with tempfile.TemporaryDirectory() as out:
        synthesize_views(video, out, load_config(DEFAULT_CONFIG, {'rotate.front_rendered': True}))
