"""What the benchmarks work on: the paper's sizes, and clips like those of PHOENIX-2014T."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks import Options
from mmslr.media import open_frames
from mmslr.structures import DataSpec

FPS = 25.0
SPEC = DataSpec(tuple(f'G{number}' for number in range(1115)), FPS)
TRAINING_CLIPS = 7096
MEAN_FRAMES = 116
# The expected shorter and longer of two clips. Padded, they cost 1.35 frames for each real one.
TYPICAL_BATCH = (88, 144)


def draw_lengths(count: int) -> np.ndarray:
    """Frame counts from a gamma distribution with the training split's mean and variance."""
    return np.random.default_rng(0).gamma(5.47, 21.3, count).round().clip(16, 475).astype(int)


def footage(options: Options, frames: int) -> Iterator[np.ndarray]:
    """256×256 pictures: ``options.video`` to and fro, or else a drifting texture with noise."""
    if options.video:
        source = open_frames(options.video)
        pictures = source.read(np.arange(min(frames, len(source.timeline), 256)), size=(256, 256))
        order = np.arange(len(pictures))
        yield from (pictures[index] for index in np.resize(np.append(order, order[::-1]), frames))
        return
    generator = np.random.default_rng(0)
    coarse = generator.integers(8, 248, (24, 24, 3), np.uint8)
    texture = cv2.resize(coarse, (384, 384), interpolation=cv2.INTER_LINEAR)
    for angle in np.arange(frames) / 20:
        x, y = int(64 + 60 * np.sin(angle)), int(64 + 60 * np.cos(0.7 * angle))
        yield texture[y : y + 256, x : x + 256] + generator.integers(0, 4, (256, 256, 1), np.uint8)


def write_manifest_rows(path: Path, header: str, rows: Iterable[Sequence[object]]) -> Path:
    with path.open('w', newline='', encoding='utf-8') as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path
