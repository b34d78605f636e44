"""A tiny multi-view corpus, and the options that shrink the real recipes to it."""

import csv
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

from mmslr.media import write_video

ROOT = Path(__file__).parents[1]
COLOURS = {'RED': (220, 30, 30), 'GREEN': (30, 220, 30), 'BLUE': (30, 30, 220)}
FPS = 25
SIGN_FRAMES = 8
# Each sentence's glosses, and its side views. Dev and test have an odd number of clips.
SENTENCES = {
    'train': [
        ('RED GREEN', ['R45', 'L60']),
        ('BLUE RED', ['R45']),
        ('GREEN BLUE', []),
        ('RED RED', []),
        ('GREEN', []),
        ('BLUE GREEN RED', []),
        ('BLUE', []),
        ('GREEN RED', []),
        ('RED BLUE', []),
    ],
    'dev': [('GREEN RED', ['R45']), ('BLUE', [])],
    'test': [('RED BLUE', ['R45', 'L60']), ('BLUE GREEN', []), ('GREEN', [])],
}

_SHRUNK_MODEL = {
    'model.backbone.pretrained': None,
    'model.backbone.depth': 10,
    'model.backbone.base_channels': 4,
    'model.temporal_conv.channels': 16,
    'train_cfg.max_epochs': 2,
    'default_hooks.logger.interval': 1,
}


def shrunk(**changes):
    """Options for any config on ``_base_/continuous.py``. ``__`` in a change's name is a dot."""
    options = dict(_SHRUNK_MODEL)
    options['train_dataloader.dataset.pipeline.1.min_frames'] = 8
    options['train_dataloader.dataset.pipeline.2.size'] = (40, 40)
    options['train_dataloader.dataset.pipeline.3.size'] = 36
    for loader in ('val_dataloader', 'test_dataloader'):
        options[f'{loader}.dataset.pipeline.1.size'] = (40, 40)
        options[f'{loader}.dataset.pipeline.2.crop_size'] = 36
    for loader in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        options[f'{loader}.num_workers'] = 0
        options[f'{loader}.persistent_workers'] = False
    return options | {key.replace('__', '.'): value for key, value in changes.items()}


def shrunk_flags(**changes):
    return ['--cfg-options', *(f'{key}={value}' for key, value in shrunk(**changes).items())]


def film(glosses, view='Front'):
    """A sign is a square of its colour that crosses the picture. The view moves its row."""
    frames = np.full((len(glosses), SIGN_FRAMES, 48, 48, 3), 90, np.uint8)
    top = {'Front': 14, 'R45': 6, 'L60': 22}[view]
    for sign, gloss in zip(frames, glosses, strict=True):
        for index, frame in enumerate(sign[1:-1]):
            frame[top : top + 20, 4 * index + 4 : 4 * index + 24] = COLOURS[gloss]
    return frames.reshape(-1, 48, 48, 3)


def write_corpus(folder):
    """Write the clips of ``SENTENCES``, and return the path of their manifest."""
    rows = []
    for split, sentences in SENTENCES.items():
        for index, (gloss, side_views) in enumerate(sentences):
            for view in ['Front', *side_views]:
                name = f'{split}{index}_{view}'
                write_video(folder / f'{name}.mp4', film(gloss.split(), view), FPS)
                rows.append([name, f'{name}.mp4', gloss, split, view, f'{split}{index}'])
    return write_rows(folder / 'manifest.csv', 'id video gloss split view source', rows)


def write_rows(path, header, rows):
    with open(path, 'w', newline='', encoding='utf-8') as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def read_json(path):
    return json.loads(Path(path).read_bytes())


def log_of(work_dir):
    """The log files of the runs in a folder, without their teachers'."""
    return ''.join(path.read_text('utf-8') for path in sorted(Path(work_dir).glob('*/*.log')))


def launch_environment(**variables):
    """For the scripts in ``tools``: this Python, a free port, and no GPU."""
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        port = probe.getsockname()[1]
    own = {'PYTHON': sys.executable, 'PORT': str(port), 'CUDA_VISIBLE_DEVICES': ''}
    return {**os.environ, **own, **variables}


def launch(*command, cwd=ROOT, **variables):
    """Run a program to its successful end."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=launch_environment(**variables),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return done
