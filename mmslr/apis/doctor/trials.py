"""The shipped recipes, shrunk to one step on a corpus of noise."""

import contextlib
import io
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.apis.runs import train_model
from mmslr.checkpoints import read_checkpoint
from mmslr.engine.recipes import DATALOADERS
from mmslr.engine.training_log import read_steps
from mmslr.engine.work_dir import WorkDir
from mmslr.media import write_video
from mmslr.structures import Clip, write_manifest

CLIPS_PER_PROCESS = 2

# By name: a shipped config, and what shrinks it. With no dropout, every precision has one loss.
RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
    'CanonSLR': (
        'canonslr_pt14mv',
        {
            'model.backbone.depth': 10,
            'model.backbone.base_channels': 8,
            'model.temporal_conv.channels': 16,
            'model.temporal_model.dropout': 0.0,
            'train_dataloader.dataset.pipeline.1.min_frames': 8,
            'train_dataloader.dataset.pipeline.2.size': (72, 72),
            'train_dataloader.dataset.pipeline.3.size': 64,
            'val_dataloader.dataset.pipeline.1.size': (72, 72),
            'val_dataloader.dataset.pipeline.2.crop_size': 64,
            'test_dataloader.dataset.pipeline.1.size': (72, 72),
            'test_dataloader.dataset.pipeline.2.crop_size': 64,
        },
    ),
    'Video Swin': (
        'small/isolated_video',
        {
            'model.backbone.arch': {
                'embed_dims': 32,
                'depths': [2],
                'num_heads': [1],
                '_delete_': 1,
            },
            'model.backbone.out_indices': [0],
            'model.backbone.frozen_stages': -1,
            'model.backbone.drop_path_rate': 0.0,
            'model.cls_head.in_channels': 32,
            'model.cls_head.dropout_ratio': 0,
            'train_dataloader.dataset.pipeline.4.scale': (56, 56),
            'val_dataloader.dataset.pipeline.3.crop_size': 56,
        },
    ),
}


def write_corpus(folder: Path, processes: int) -> Path:
    """One batch for each process, half of it in a side view. Returns the manifest."""
    video = folder / 'noise.mp4'
    write_video(video, np.random.default_rng(0).integers(256, size=(12, 72, 72, 3), dtype='u1'), 25)
    clips = [
        Clip(f'{split}{number}{view}', gloss, split, view, f'{split}{number}', video)
        for split in ('train', 'dev')
        for number in range(processes)
        for view, gloss in (('Front', 'A'), ('R45', 'B'))
    ]
    write_manifest(folder / 'manifest.csv', clips)
    return folder / 'manifest.csv'


def trial_config(recipe: str, precision: str, work_dir: Path) -> Config:
    name, shrinking = RECIPES[recipe]
    options = {
        **shrinking,
        **{f'{loader}.num_workers': 0 for loader in DATALOADERS},
        'train_dataloader.batch_size': CLIPS_PER_PROCESS,
        'model.backbone.pretrained': None,
        'train_cfg.max_epochs': 1,
        'randomness.seed': 0,
        'log_level': 'ERROR',
        'work_dir': os.fspath(work_dir),
    }
    if precision != 'float32':
        # From its usual scale, float16 would skip the first steps while it looks for a lower one.
        scaling = {'init_scale': 8.0}
        options['optim_wrapper'] = {
            'type': 'AmpOptimWrapper',
            'dtype': precision,
            'loss_scale': scaling,
        }
    return load_config(name, options)


def train_quietly(cfg: Config, manifest: Path) -> None:
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter('ignore')
        train_model(cfg, manifest)


def trained_loss(work_dir: Path) -> float:
    """That of a finished trial's step, if the optimizer really took it."""
    latest = WorkDir(work_dir).latest()
    if not latest or not read_checkpoint(latest).training_state['optimizer']['state']:
        raise ArithmeticError('the gradients were not finite, so the step was skipped')
    return read_steps(work_dir)[0]['loss']
