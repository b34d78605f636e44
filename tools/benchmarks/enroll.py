"""The cost of enrolling signs, and of a query against a large dictionary.

``enroll`` times enrolling 14 synthetic videos with an empty cache, against finding their keypoints
alone. ``enroll-query`` is the time that 10,000 signs add to a query of keypoints, over two signs.
"""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import Options
from benchmarks._known_motion import FPS, signing
from benchmarks._recognizing import write_enrolled
from benchmarks._timing import Job, Row, row, time_interleaved
from mmslr.apis.enrolling import enroll_signs, load_encoder
from mmslr.apis.recognition import load_recognizer
from mmslr.media import write_video
from mmslr.pose.model_files import model_folder
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.structures import Clip

_SIGNS, _DICTIONARY, _QUERIES = 14, 10_000, 50
_QUERY_BUDGET = 0.010  # seconds


def run(options: Options) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        return [_enrolling(options, Path(scratch)), _query(options, Path(scratch))]


def _enrolling(options: Options, scratch: Path) -> Row:
    clips = []
    for number in range(2 if options.quick else _SIGNS):
        clips.append(Clip(str(number), f'SIGN{number}', video=scratch / f'{number}.mp4'))
        frames = signing(seed=number, signs=2).stream(range(8, 11) if options.quick else None)
        write_video(scratch / f'{number}.mp4', frames, FPS)
    stream = load_encoder().checkpoint.test_pipeline[0]['stream']
    settings = {key: value for key, value in stream.items() if key != 'type'}

    def keypoints() -> None:
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=tempfile.mkdtemp(dir=scratch)):
            EstimatedKeypoints(**settings).prepare(clips)

    def enroll() -> None:
        with mock.patch.dict(os.environ, XDG_CACHE_HOME=tempfile.mkdtemp(dir=scratch)):
            enroll_signs(clips, scratch / 'signs.pth', device=options.device)

    # Each run has an empty cache of keypoints, and the networks stay where they are.
    with mock.patch.dict(os.environ, MMSLR_MODELS=str(model_folder(None))):
        timings = time_interleaved({'keypoints': keypoints, 'enroll': enroll}, options)
    ratio = timings['enroll'].seconds / timings['keypoints'].seconds
    return row('enroll', ratio, 1.1, at_most=True, signs=len(clips), **timings)


def _query(options: Options, scratch: Path) -> Row:
    hands = np.random.default_rng(0).random((2 * FPS, 42, 3), np.float32)

    def dictionary(signs: int) -> Job:
        model = load_recognizer(write_enrolled(scratch / f'{signs}.pth', signs), options.device)
        return lambda: [model(hands, layout='hands42:xyz', fps=FPS) for _ in range(_QUERIES)]

    jobs = {'few': dictionary(2), 'many': dictionary(20 if options.quick else _DICTIONARY)}
    timings = time_interleaved(jobs, options)
    added = (timings['many'].seconds - timings['few'].seconds) / _QUERIES
    figures = {'added_ms': round(1000 * added, 2), 'queries': _QUERIES, **timings}
    return row('enroll-query', added / _QUERY_BUDGET, 1.0, at_most=True, **figures)
