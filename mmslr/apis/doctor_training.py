"""Whether this machine trains: under each precision, alone and with several processes.

Each trial is a shipped recipe, shrunk to one step on a corpus of noise.
"""

import contextlib
import io
import math
import multiprocessing
import os
import shutil
import socket
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.device import get_device
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from mmslr.apis.configs import load_config
from mmslr.apis.doctor import Finding
from mmslr.apis.runs import train_model
from mmslr.checkpoints import read_checkpoint
from mmslr.compat.torch import has_fast_bfloat16
from mmslr.engine.recipes import DATALOADERS
from mmslr.engine.work_dir import WorkDir, read_steps
from mmslr.media import write_video
from mmslr.structures import Clip, write_manifest

_CLIPS_PER_PROCESS = 2
# bfloat16 keeps 8 bits of a number, and its errors add up over the layers.
_LOSS_TOLERANCE = 0.05
# Processes that take longer than this to start, or to finish one precision, count as stuck.
_PATIENCE_SECONDS = 180
_DISTRIBUTED_RECIPE = 'CanonSLR'

# By name: a shipped config, and what shrinks it. Dropout is off, so that the losses compare.
_RECIPES: dict[str, tuple[str, dict[str, Any]]] = {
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


def check_training(processes: int | None) -> Iterator[Finding]:
    gpus = torch.cuda.device_count() if get_device() == 'cuda' else 0
    yield _describe_devices(gpus)
    precisions = ['float32', 'float16', 'bfloat16'] if gpus else ['float32', 'bfloat16']
    if not has_fast_bfloat16(get_device()):
        if gpus:
            precisions.remove('bfloat16')
        remedy = "Give the fast configs dtype='float16'." if gpus else 'Leave out --amp.'
        yield Finding('note', 'bfloat16', f'This device has no fast bfloat16. {remedy}')
    with tempfile.TemporaryDirectory(prefix='mmslr_doctor_') as scratch:
        for recipe in _RECIPES:
            yield from _train_alone(recipe, precisions, Path(scratch, recipe))
        count = processes or gpus
        if 0 < gpus < count:
            yield Finding('failed', f'{count} processes', f'There are only {gpus} GPUs for them.')
        elif count > 1:
            yield from _train_together(count, precisions, Path(scratch, 'together'))


def _describe_devices(gpus: int) -> Finding:
    if gpus:
        names = ', '.join(map(torch.cuda.get_device_name, range(gpus)))
        return Finding('ok', 'GPUs', f'{names}, with CUDA {torch.version.cuda}')
    if not shutil.which('nvidia-smi'):
        return Finding('note', 'GPUs', 'None was found, so training runs on the CPU.')
    if torch.version.cuda is None:
        cause = 'This build of torch has no CUDA. Install one that has.'
    else:
        cause = f'Check CUDA_VISIBLE_DEVICES, and that the driver has CUDA {torch.version.cuda}.'
    return Finding('note', 'GPUs', f'There is an NVIDIA driver, and torch sees no GPU. {cause}')


def _train_alone(recipe: str, precisions: Sequence[str], folder: Path) -> Iterator[Finding]:
    losses: dict[str, float] = {}
    for precision in precisions:
        subject = f'{recipe}, {precision}'
        try:
            manifest = write_corpus(folder, processes=1)
            _train_quietly(_trial_config(recipe, precision, folder / precision), manifest)
            losses[precision] = _trained_loss(folder / precision)
        # Any failure is a finding to report.
        except Exception as error:
            yield Finding.of_error(subject, error)
        else:
            yield _compare_losses(subject, losses[precision], losses.get('float32'))


def _compare_losses(subject: str, loss: float, exact: float | None) -> Finding:
    if exact is None or math.isclose(loss, exact, rel_tol=_LOSS_TOLERANCE):
        return Finding('ok', subject, f'one step, with a loss of {loss:.3f}')
    return Finding('failed', subject, f'The loss is {loss:.3f}, and {exact:.3f} in float32.')


def _train_together(count: int, precisions: Sequence[str], folder: Path) -> Iterator[Finding]:
    """All precisions run in the same processes, which are slow to start."""
    failure = _run_processes(count, precisions, write_corpus(folder, count))
    losses: dict[str, float] = {}
    for precision in precisions:
        subject = f'{count} processes, {precision}'
        if failure and not (folder / f'{precision}.done').exists():
            yield failure._replace(subject=subject)
            return
        try:
            losses[precision] = _trained_loss(folder / precision)
        except ArithmeticError as error:
            yield Finding.of_error(subject, error)
        else:
            yield _compare_losses(subject, losses[precision], losses.get('float32'))
    if failure:
        yield failure


def _run_processes(count: int, precisions: Sequence[str], manifest: Path) -> Finding | None:
    """Train in ``count`` processes, and return their failure, if any."""
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        port = probe.getsockname()[1]
    arguments = count, port, precisions, manifest
    ranks = torch.multiprocessing.spawn(_run_rank, arguments, count, join=False)
    subject = f'{count} processes'
    # When each number of finished stages was first seen.
    reached: dict[int, float] = {}
    try:
        while not ranks.join(timeout=1):
            stages, now = len(list(manifest.parent.glob('*.done'))), time.monotonic()
            if now - reached.setdefault(stages, now) >= _PATIENCE_SECONDS:
                advice = 'On GPUs, run it with NCCL_DEBUG=INFO, and try NCCL_P2P_DISABLE=1.'
                return Finding('failed', subject, f'Stuck for {_PATIENCE_SECONDS} s. {advice}')
    except (ProcessRaisedException, ProcessExitedException) as error:
        trace = str(error).strip()
        return Finding('failed', subject, trace.splitlines()[-1], f'{trace}\n')
    finally:
        for process in ranks.processes:
            process.kill()
            process.join()
    return None


def _run_rank(rank: int, count: int, port: int, precisions: Sequence[str], manifest: Path) -> None:
    """Train as one process of ``tools/dist_train.sh`` would."""
    place = {'RANK': rank, 'LOCAL_RANK': rank, 'WORLD_SIZE': count, 'MASTER_PORT': port}
    os.environ.update({name: str(value) for name, value in place.items()}, MASTER_ADDR='127.0.0.1')
    # A process inherits its start method, and MMEngine would warn on setting the config's.
    multiprocessing.set_start_method(None, force=True)
    # MMEngine gathers results through a folder in the current one.
    os.chdir(manifest.parent)
    (manifest.parent / 'start.done').touch()
    for precision in precisions:
        cfg = _trial_config(_DISTRIBUTED_RECIPE, precision, manifest.parent / precision)
        cfg.launcher = 'pytorch'
        _train_quietly(cfg, manifest)
        (manifest.parent / f'{precision}.done').touch()
    torch.distributed.destroy_process_group()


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


def _trial_config(recipe: str, precision: str, work_dir: Path) -> Config:
    name, shrinking = _RECIPES[recipe]
    options = {
        **shrinking,
        **{f'{loader}.num_workers': 0 for loader in DATALOADERS},
        'train_dataloader.batch_size': _CLIPS_PER_PROCESS,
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


def _train_quietly(cfg: Config, manifest: Path) -> None:
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter('ignore')
        train_model(cfg, manifest)


def _trained_loss(work_dir: Path) -> float:
    """The loss of a finished trial's step. Raises if the optimizer skipped the step."""
    latest = WorkDir(work_dir).latest()
    if not latest or not read_checkpoint(latest).training_state['optimizer']['state']:
        raise ArithmeticError('the gradients were not finite, so the step was skipped')
    return read_steps(work_dir)[0]['loss']
