"""The peak memory of live recognition after an hour of stream, against that after five minutes.

It uses the sentence model and the film of ``live``, in a new process. The film loops faster than
real time, so frames are skipped.
"""

import tempfile
from pathlib import Path

from benchmarks import Options, _camera
from benchmarks._timing import Row, in_new_process, row
from mmslr.apis.recognition import load_recognizer
from mmslr.compat.torch import peak_mb
from mmslr.media.live import LiveFrames
from mmslr.recognition.live import GlossStream

_CHECKS = 12


def run(options: Options) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        model, film = _camera.continuous_model(Path(scratch), options.quick), Path(scratch, 'a.mp4')
        _camera.record(film, _camera.draw_sentences(1 if options.quick else 10, length=3))
        return [in_new_process(watch, options, model, film)]


def watch(options: Options, checkpoint: Path, film: Path) -> Row:
    stream = GlossStream(load_recognizer(checkpoint, options.device))
    length = 2 if options.quick else 3600
    peaks: list[int] = []
    glosses = 0
    with _camera.broadcast(film, paced=False) as (address, _):
        frames = LiveFrames(address, stream.rate)
        for picture, seconds in frames:
            glosses += len(stream.push(picture, seconds).settled)
            if seconds >= (len(peaks) + 1) * length / _CHECKS:
                peaks.append(peak_mb('cpu') or 0)
            if len(peaks) == _CHECKS:
                break
    figures: Row = {
        'seconds': length,
        'peak_mb': peaks,
        'glosses': glosses,
        'skipped': frames.dropped,
    }
    return row('live-memory', peaks[-1] / peaks[0], 1.02, at_most=True, **figures)
