"""Whether this machine trains: under each precision, alone and with several processes."""

import math
import multiprocessing
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from mmengine.device import get_device
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from mmslr.apis.doctor.findings import Finding
from mmslr.apis.doctor.trials import (
    RECIPES,
    train_quietly,
    trained_loss,
    trial_config,
    write_corpus,
)
from mmslr.compat.hardware import has_fast_bfloat16

# bfloat16 keeps 8 bits of a number, and its errors add up over the layers.
_LOSS_TOLERANCE = 0.05
# Processes that take longer to start, or over one precision, are waiting for each other.
_PATIENCE_SECONDS = 180
_SHARED_RECIPE = 'CanonSLR'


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
        for recipe in RECIPES:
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
            train_quietly(trial_config(recipe, precision, folder / precision), manifest)
            losses[precision] = trained_loss(folder / precision)
        # Finding out what can go wrong here is the point.
        except Exception as error:
            yield Finding.of_error(subject, error)
        else:
            yield _judge(subject, losses[precision], losses.get('float32'))


def _judge(subject: str, loss: float, exact: float | None) -> Finding:
    if exact is None or math.isclose(loss, exact, rel_tol=_LOSS_TOLERANCE):
        return Finding('ok', subject, f'one step, with a loss of {loss:.3f}')
    return Finding('failed', subject, f'The loss is {loss:.3f}, and {exact:.3f} in float32.')


def _train_together(count: int, precisions: Sequence[str], folder: Path) -> Iterator[Finding]:
    """The precisions share the processes, which are slow to start."""
    failure = _run_processes(count, precisions, write_corpus(folder, count))
    losses: dict[str, float] = {}
    for precision in precisions:
        subject = f'{count} processes, {precision}'
        if failure and not (folder / f'{precision}.done').exists():
            yield failure._replace(subject=subject)
            return
        try:
            losses[precision] = trained_loss(folder / precision)
        except ArithmeticError as error:
            yield Finding.of_error(subject, error)
        else:
            yield _judge(subject, losses[precision], losses.get('float32'))
    if failure:
        yield failure


def _run_processes(count: int, precisions: Sequence[str], manifest: Path) -> Finding | None:
    """Returns their failure, if they have one."""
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
    """As one process of ``tools/dist_train.sh``."""
    place = {'RANK': rank, 'LOCAL_RANK': rank, 'WORLD_SIZE': count, 'MASTER_PORT': port}
    os.environ.update({name: str(value) for name, value in place.items()}, MASTER_ADDR='127.0.0.1')
    # A spawned process inherits that method, and MMEngine would warn as it sets the config's.
    multiprocessing.set_start_method(None, force=True)
    # MMEngine gathers results through a folder in the current one.
    os.chdir(manifest.parent)
    (manifest.parent / 'start.done').touch()
    for precision in precisions:
        cfg = trial_config(_SHARED_RECIPE, precision, manifest.parent / precision)
        cfg.launcher = 'pytorch'
        train_quietly(cfg, manifest)
        (manifest.parent / f'{precision}.done').touch()
    torch.distributed.destroy_process_group()
