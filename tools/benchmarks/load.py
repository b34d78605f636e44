"""Frames a second from one dataloader worker: a packed corpus against PNG frames.

A clip of 116 frames at 256 pixels goes through the training pipeline, from a packed file to uint8.
The baseline reads the PNG files with OpenCV, and crops, flips and converts them to float32.
"""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

import mmslr.plugin  # noqa: F401
from benchmarks import Options
from benchmarks._timing import Row, one_thread, row, time_interleaved
from benchmarks._workload import FPS, MEAN_FRAMES, footage, write_manifest_rows
from mmslr.apis.configs import load_config
from mmslr.corpora.pack import PackOptions, pack_clips
from mmslr.engine.recipes import build_dataset
from mmslr.structures import Clip


def run(options: Options) -> list[Row]:
    frames, samples = (8, 2) if options.quick else (MEAN_FRAMES, 8)
    with tempfile.TemporaryDirectory() as name, one_thread():
        folder = Path(name)
        for number, picture in enumerate(footage(options, frames)):
            cv2.imwrite(str(folder / f'{number:04}.png'), picture[..., ::-1])
        (clip,) = pack_clips([Clip('a', video=folder, fps=FPS)], folder, PackOptions((256, 256)))
        assert (video := clip.video)
        config = load_config('canonslr_pt14mv').train_dataloader.dataset
        config.manifest = write_manifest_rows(
            folder / 'a.csv', 'id video gloss', [('a', video, 'A')]
        )
        config.pipeline[1].update(scale_range=(1, 1), min_frames=1)
        dataset = build_dataset(config)

        def load_packed() -> None:
            for _ in range(samples):
                # In a real corpus, no worker has a clip's index in its memory.
                os.utime(video)
                dataset[0]

        def load_pictures() -> None:
            for sample in range(samples):
                _plain_sample(folder, flip=sample % 2 == 1)

        timings = time_interleaved({'mmslr': load_packed, 'plain': load_pictures}, options)
        smaller = sum(file.stat().st_size for file in folder.glob('*.png')) / video.stat().st_size
    return [
        row(
            'load',
            timings['plain'].seconds / timings['mmslr'].seconds,
            3.0,
            frames_per_second=round(samples * frames / timings['mmslr'].seconds),
            plain_frames_per_second=round(samples * frames / timings['plain'].seconds),
            times_smaller=round(smaller, 1),
            mmslr=timings['mmslr'],
            plain=timings['plain'],
        )
    ]


def _plain_sample(folder: Path, flip: bool) -> Tensor:
    files = sorted(folder.glob('*.png'))
    pictures = [
        cv2.cvtColor(np.asarray(cv2.imread(str(file))), cv2.COLOR_BGR2RGB) for file in files
    ]
    clip = np.array([picture[16:240, 16:240] for picture in pictures])
    clip = np.ascontiguousarray(clip[:, :, ::-1]) if flip else clip
    return torch.from_numpy(clip.transpose(0, 3, 1, 2)).float() / 127.5 - 1
