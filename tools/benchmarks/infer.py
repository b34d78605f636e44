"""From a video file to glosses, in frames a second, against OpenCV and the model of ``_plain.py``.

The paper's student, with random weights, reads a 256-pixel H.264 file of 116 frames, which is
PHOENIX-2014T's mean. On a CPU, its ONNX file in int8 is timed too.
"""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks import Options
from benchmarks._plain import PlainRecognizer, pad_batch
from benchmarks._recognizing import write_footage, write_student
from benchmarks._steps import TOY_WIDTH
from benchmarks._timing import Job, Row, row, time_interleaved
from benchmarks._workload import MEAN_FRAMES, SPEC, write_manifest_rows
from mmslr.apis import export_onnx, inference_recognizer, init_recognizer
from mmslr.decoding.search import BeamSearchDecoder


def run(options: Options) -> list[Row]:
    """``infer`` is the faster of the exact path and int8, and ``infer-float32`` the exact one."""
    frames = 8 if options.quick else MEAN_FRAMES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        video, checkpoint = write_footage(folder, frames, options), write_student(folder, options)
        models = {'float32': checkpoint}
        if options.device == 'cpu':
            # Any calibration gives the same speed.
            rows = [('a', write_footage(folder, 4, options), 'A')]
            manifest = write_manifest_rows(folder / 'manifest.csv', 'id video gloss', rows)
            models['int8'] = folder / 'int8.onnx'
            export_onnx(checkpoint, models['int8'], int8=True, data=manifest)
        jobs = {'plain': _plain_job(video, options)}
        for path, model in models.items():
            jobs[path] = partial(
                inference_recognizer, init_recognizer(model, None, options.device), video
            )
        timings = time_interleaved(jobs, options)
    plain = timings.pop('plain')
    fastest = min(timings, key=lambda path: timings[path].seconds)
    return [
        row(
            name,
            plain.seconds / timings[path].seconds,
            3.0,
            path=path,
            frames_per_second={key: round(frames / t.seconds, 1) for key, t in timings.items()},
            plain_frames_per_second=round(frames / plain.seconds, 1),
            mmslr=timings[path],
            plain=plain,
        )
        for name, path in (('infer', fastest), ('infer-float32', 'float32'))
    ]


def _plain_job(video: Path, options: Options) -> Job:
    width, margin = (TOY_WIDTH, 112) if options.quick else (1024, 16)
    model = PlainRecognizer(len(SPEC.glosses) + 1, True, width).to(options.device).eval()

    @torch.no_grad()
    def recognize() -> list[int]:
        capture, pictures = cv2.VideoCapture(str(video)), []
        while (picture := capture.read()[1]) is not None:
            picture = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), (256, 256))
            pictures.append(picture[margin:-margin, margin:-margin])
        frames, steps = pad_batch([torch.from_numpy(np.array(pictures))])
        logits = model(frames.to(options.device), steps)[1][0]
        return BeamSearchDecoder()(logits.log_softmax(dim=1).cpu().numpy())

    return recognize
