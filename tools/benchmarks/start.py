"""The seconds from the start of ``mmslr recognize`` to its first result.

It runs in a new process, on the first 2 seconds of a video, with an empty cache of keypoints. A
picture model and a keypoint model with random weights, and 20 enrolled signs, each run as an ONNX
file and as a checkpoint. With ``--cpu-time``, the whole process counts, exit included. With
``--before``, enrolled signs are also compared with those of another checkout.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import Options
from benchmarks._known_motion import FPS, signing
from benchmarks._recognizing import write_enrolled
from benchmarks._timing import Row, Timing, cpu_time_of_children, row
from mmslr.apis import export_onnx
from mmslr.apis.configs import load_config
from mmslr.checkpoints import Checkpoint, build_model, without_pretrained, write_checkpoint
from mmslr.media import write_video
from mmslr.pose.keypoints import PIXEL_LAYOUT
from mmslr.pose.model_files import model_folder
from mmslr.safety import InputError
from mmslr.structures import DataSpec

# This runs the mmslr of the current folder.
_MMSLR, _CHECKOUT = (sys.executable, '-m', 'mmslr'), Path(__file__).parents[2]
_BUDGET = 2.0  # seconds
_CLIP_SECONDS, _SIGNS = 2, 20


def run(options: Options) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        video = options.video or _write_signing(scratch / 'signing.mp4', options)
        models = [_write_untrained(scratch / 'pictures.pth', 'small/continuous_video')]
        if not options.quick:
            keypoints = scratch / 'keypoints.pth'
            models.append(_write_untrained(keypoints, 'small/continuous_pose', PIXEL_LAYOUT))
            models.append(write_enrolled(scratch / 'enrolled.pth', _SIGNS))
        rows = [_compare(checkpoint, video, options) for checkpoint in models]
        if options.before:
            rows.append(_compare_checkouts(options.before, video, scratch, options))
        return rows


def _write_signing(path: Path, options: Options) -> Path:
    frames = range(4 if options.quick else _CLIP_SECONDS * FPS)
    write_video(path, signing(seed=0).stream(frames), FPS)
    return path


def _write_untrained(path: Path, recipe: str, layout: str | None = None) -> Path:
    config = load_config(recipe).to_dict()
    spec = DataSpec(tuple(f'SIGN{number:02}' for number in range(_SIGNS)), FPS / 2, layout)
    state = build_model(without_pretrained(config['model']), spec).state_dict()
    write_checkpoint(path, Checkpoint(state, config, spec))
    return path


def _compare(checkpoint: Path, video: Path, options: Options) -> Row:
    files = {'onnx': checkpoint.with_suffix('.onnx'), 'checkpoint': checkpoint}
    export_onnx(checkpoint, files['onnx'])
    # The first run on a machine compiles the fit, and fetches the estimator's networks.
    _first_result(files['onnx'], video, options)
    timings = {name: Timing() for name in files}
    for _ in range(options.repeats):
        for name, file in files.items():
            timings[name].runs.append(_first_result(file, video, options))
    ratio = timings['onnx'].seconds / _BUDGET
    return row(f'start-{checkpoint.stem}', ratio, 1.0, at_most=True, **timings)


def _compare_checkouts(before: Path, video: Path, scratch: Path, options: Options) -> Row:
    """Each enrolls the video in its own way, and then recognizes it."""
    examples = scratch / 'examples' / 'SIGN'
    examples.mkdir(parents=True)
    shutil.copy(video, examples)
    checkouts = {'now': _CHECKOUT, 'before': before}
    for name, checkout in checkouts.items():
        arguments = ['enroll', str(examples.parent), '--out', str(scratch / f'{name}.pth')]
        subprocess.run([*_MMSLR, *arguments], cwd=checkout, check=True, stdout=sys.stderr)
    timings = {name: Timing() for name in checkouts}
    for _ in range(options.repeats):
        for name, checkout in checkouts.items():
            seconds = _first_result(scratch / f'{name}.pth', video, options, checkout)
            timings[name].runs.append(seconds)
    ratio = timings['now'].seconds / timings['before'].seconds
    return row('start-enrolled-against-before', ratio, 0.4, at_most=True, **timings)


def _first_result(model: Path, video: Path, options: Options, checkout: Path = _CHECKOUT) -> float:
    """Seconds until the first line, or else the CPU time of the whole command."""
    command = [*_MMSLR, 'recognize', str(model), str(video.absolute())]
    command += [f'--end={_CLIP_SECONDS}', '--device=cpu']
    # With an empty cache, the video's keypoints are found anew.
    variables = {
        'XDG_CACHE_HOME': tempfile.mkdtemp(dir=model.parent),
        'MMSLR_MODELS': str(model_folder()),
    }
    if options.cpu_time:
        variables |= {'OMP_NUM_THREADS': '1', 'OPENBLAS_NUM_THREADS': '1'}
    start, used = time.perf_counter(), cpu_time_of_children()
    with subprocess.Popen(
        command, cwd=checkout, env=os.environ | variables, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout
        child.stdout.readline()
        waited = time.perf_counter() - start
        child.stdout.read()
    if child.returncode:
        raise InputError(f'`mmslr recognize` failed on {video}. Its message is above.')
    return cpu_time_of_children() - used if options.cpu_time else waited
