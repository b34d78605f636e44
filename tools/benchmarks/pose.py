"""Frames per CPU-second from a video file to keypoints, against MediaPipe Holistic.

Both run in turns on one thread, Holistic in an environment with ``mediapipe==0.10.21``. ``pose``
finds the body and the hands, ``pose-3d`` adds the fit, and ``pose-3d-12`` does so at ``rate=12``.
Each row also counts the hands that both programs found.
"""

import json
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import Options, _holistic
from benchmarks._timing import Job, Row, Timing, one_thread, row, time_interleaved
from benchmarks.synthesis import signer_video
from mmslr.body.landmarks import HANDS
from mmslr.media import Keypoints
from mmslr.media.footage import Footage
from mmslr.pose.estimators import LiteRTEstimator
from mmslr.pose.keypoints import find_keypoints
from mmslr.pose.recovery import RigFit
from mmslr.safety import InputError
from mmslr.structures import Clip

# Each row's target, whether it fits the body, and the least rate at which it looks.
_VARIANTS = {
    'pose': (2.0, False, None),
    'pose-3d': (1.5, True, None),
    'pose-3d-12': (1.5, True, 12),
}


def run(options: Options) -> list[Row]:
    if (python := options.holistic) is None:
        raise InputError('it needs --holistic, the Python of an environment that has mediapipe.')
    options = replace(options, device='cpu', cpu_time=True)
    estimator, fit = LiteRTEstimator(face=False), RigFit()
    found: dict[str, Keypoints] = {}
    theirs: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as scratch, one_thread():
        video = signer_video(options, Path(scratch))
        clip = Clip('signer', video=video)

        def find(name: str) -> None:
            _, fits, rate = _VARIANTS[name]
            found[name] = find_keypoints(
                clip, Footage.of(clip), estimator, fit if fits else None, rate
            )

        jobs: dict[str, Job] = {name: partial(find, name) for name in _VARIANTS}
        jobs['holistic'] = lambda: theirs.append(_run_holistic(python, video))
        timings = time_interleaved(jobs, options)

    # Holistic's time is that of another process, and its first run was the warm-up.
    holistic = Timing([result['seconds'] for result in theirs[1:]])
    frames = len(found['pose'].points)
    return [
        row(
            name,
            holistic.seconds / timings[name].seconds,
            target,
            frames=frames,
            ms_a_frame=round(1000 * timings[name].seconds / frames, 1),
            holistic_ms_a_frame=round(1000 * holistic.seconds / frames, 1),
            hands=sum(int((found[name].points[:, hand.start, -1] > 0).sum()) for hand in HANDS),
            holistic_hands=theirs[0]['hands'],
            mmslr=timings[name],
            holistic=holistic,
        )
        for name, (target, _, _) in _VARIANTS.items()
    ]


def _run_holistic(python: Path, video: Path) -> dict[str, float]:
    # With -I, this folder's modules do not hide those of the same name.
    command = [str(python), '-I', _holistic.__file__, str(video)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise InputError(f'--holistic {python}: {error.strerror}. Name a Python.') from error
    if done.returncode:
        reason = ''.join(done.stderr.strip().splitlines()[-1:])
        raise InputError(f'{python} could not run Holistic ({reason}). Install mediapipe==0.10.21.')
    return json.loads(done.stdout.splitlines()[-1])
