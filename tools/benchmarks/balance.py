"""How evenly 8 ranks are loaded: the frames of each step's largest batch, over the mean batch's.

It deals one epoch of 7,096 clips, with lengths from a gamma fit to PHOENIX-2014T's. Balanced
batches of a fixed size, and under a budget of frames, are compared with random batches.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import mmslr.plugin  # noqa: F401
from benchmarks import Options
from benchmarks._timing import Row, row
from benchmarks._workload import FPS, TRAINING_CLIPS, draw_lengths, write_manifest_rows
from mmslr.apis.configs import load_config
from mmslr.datasets import BalancedBatchSampler, SeededSampler
from mmslr.engine.recipes import build_dataset
from mmslr.media import write_video

_RANKS = 8


def run(options: Options) -> list[Row]:
    return measure(draw_lengths(256 if options.quick else TRAINING_CLIPS).tolist())


def measure(lengths: Sequence[int]) -> list[Row]:
    """For a corpus with these frame counts, each a span of one blank video."""
    loader = load_config('canonslr_pt14mv').train_dataloader
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_video(folder / 'blank.mp4', np.zeros((max(lengths), 16, 16, 3), np.uint8), FPS)
        rows = [(number, 'blank.mp4', 'A', 0, n / FPS) for number, n in enumerate(lengths)]
        manifest = write_manifest_rows(folder / 'manifest.csv', 'id video gloss start end', rows)
        sampler = SeededSampler(build_dataset({**loader.dataset, 'manifest': manifest}), seed=0)
        sampler.world_size = _RANKS
        fixed = BalancedBatchSampler(sampler, loader.batch_size)
        budgeted = BalancedBatchSampler(sampler, batch_size=8, max_frames=460)
    drawn, per_step = fixed.lengths(), _RANKS * loader.batch_size
    shuffled = np.random.default_rng(0).permutation(drawn)[: len(drawn) // per_step * per_step]
    random = _summary(shuffled.reshape(-1, _RANKS, loader.batch_size).sum(axis=2))
    report = []
    for name, batches in (('balance', fixed), ('balance-frame-budget', budgeted)):
        ours = _summary(np.array([[drawn[b].sum() for b in step] for step in batches.steps()]))
        report.append(row(name, ours['slowest'], 1.05, at_most=True, mmslr=ours, random=random))
    return report


def _summary(frames: np.ndarray) -> dict[str, float]:
    """``frames`` is steps×ranks: the frame count of each batch of an epoch."""
    return {
        'slowest': round(float(frames.max(axis=1).mean() / frames.mean()), 4),
        'mean_batch': round(float(frames.mean()), 1),
        'largest_batch': int(frames.max()),
    }
