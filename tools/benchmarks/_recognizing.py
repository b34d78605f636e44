"""Checkpoints with random weights, and a video, for the benchmarks of inference."""

from pathlib import Path

import numpy as np

from benchmarks import Options
from benchmarks._steps import paper_config
from benchmarks._workload import FPS, SPEC, footage
from mmslr.apis.enrolling import load_encoder
from mmslr.checkpoints import Checkpoint, build_model, write_checkpoint
from mmslr.decoding.calibration import META_KEY, Calibration
from mmslr.media import write_video
from mmslr.recognition.gallery import Example, Gallery, unit


def write_student(folder: Path, options: Options) -> Path:
    cfg = paper_config('canonslr_pt14mv', options)
    if options.quick:
        cfg.test_dataloader.dataset.pipeline[2].crop_size = 32
    state = build_model(cfg.model, SPEC).state_dict()
    write_checkpoint(folder / 'student.pth', Checkpoint(state, cfg.to_dict(), SPEC))
    return folder / 'student.pth'


def write_enrolled(path: Path, signs: int) -> Path:
    """The shipped encoder with made-up signs. It takes any clip for one of them."""
    encoder = load_encoder()
    width = len(encoder.checkpoint.state_dict['backbone.out.weight'])
    vectors = unit(np.random.default_rng(0).standard_normal((signs, width), np.float32))
    examples = [Example(f'{n:05}', str(n), '', vector) for n, vector in enumerate(vectors)]
    checkpoint = encoder.with_signs(Gallery(examples))
    checkpoint.meta = {META_KEY: Calibration(1.0, -10.0).stored()}
    write_checkpoint(path, checkpoint)
    return path


def write_footage(folder: Path, frames: int, options: Options) -> Path:
    write_video(folder / f'{frames}.mp4', footage(options, frames), FPS)
    return folder / f'{frames}.mp4'
