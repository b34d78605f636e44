"""Whether keypoint models keep up with a camera, and how soon they settle a gloss.

A synthetic signer is filmed at 640×480 and 30 frames a second, and sent through a pipe in real
time. Both models know six invented signs: one is ``small/any_view_continuous``, trained on exact
bodies, and the other is enrolled from three films of each sign. The delay runs from a sign's true
end to its settled gloss, by the clock. The pace is the share of frames that were not skipped.
"""

import math
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks import Options, _camera
from benchmarks._timing import Row, row
from mmslr.apis.recognition import load_recognizer
from mmslr.media.live import LiveFrames
from mmslr.recognition.live import GlossStream
from mmslr.structures.glosses import TimedGloss


def run(options: Options) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, film = Path(scratch), Path(scratch, 'film.mp4')
        model = _camera.continuous_model(folder, options.quick)
        truth = _camera.record(film, _camera.draw_sentences(1 if options.quick else 10, length=3))
        rows = watch('live-sentences', model, film, truth, options)

        model = _camera.enrolled_model(folder, options.quick)
        truth = _camera.record(film, _camera.draw_sentences(1 if options.quick else 20, length=1))
        return rows + watch('live-signs', model, film, truth, options)


def watch(
    name: str, checkpoint: Path, film: Path, truth: Sequence[TimedGloss], options: Options
) -> list[Row]:
    """Play the film in real time, and give the rows of its delay and its pace."""
    stream = GlossStream(load_recognizer(checkpoint, options.device))
    settled: list[tuple[TimedGloss, float]] = []
    seen, cpu_before = 0, time.process_time()
    with _camera.broadcast(film, paced=True) as (address, started):
        frames = LiveFrames(address, stream.rate)
        for picture, seconds in frames:
            update, seen = stream.push(picture, seconds), seen + 1
            settled += [(gloss, time.monotonic() - started) for gloss in update.settled]
        settled += [(gloss, time.monotonic() - started) for gloss in stream.finish().settled]
        cores = (time.process_time() - cpu_before) / (time.monotonic() - started)
    delays = delays_of(truth, settled)
    timing: Row = {'signs': len(truth), 'settled': len(settled), 'delays': delays}
    pace: Row = {
        'rate': stream.rate,
        'seen': seen,
        'skipped': frames.dropped,
        'cores': round(cores, 2),
    }
    return [
        row(f'{name}-delay', statistics.median(delays or [math.inf]), 1, at_most=True, **timing),
        row(f'{name}-pace', seen / (seen + frames.dropped), 0.99, **pace),
    ]


def delays_of(
    truth: Sequence[TimedGloss], settled: Sequence[tuple[TimedGloss, float]]
) -> list[float]:
    """For each true sign that a gloss of its name overlaps: how much later that was settled."""
    delays = []
    for sign in truth:
        moments = [
            moment
            for found, moment in settled
            if found.gloss == sign.gloss and found.start < sign.end and sign.start < found.end
        ]
        delays += [round(min(moments) - sign.end, 3)] if moments else []
    return delays
