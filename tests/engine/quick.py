"""Runs that take a fraction of a second, on a dozen clips of three keypoints."""

import numpy as np
import torch

from mmslr.apis import load_config, train_model
from mmslr.apis.runs import use_corpus
from mmslr.checkpoints import read_checkpoint
from tests.tiny import write_rows

SENTENCES = ('A B', 'B A', 'A', 'B', 'A C')
TEACHER = {'type': 'SSDHook'}


def write_corpus(folder, sentences=SENTENCES, prefix=''):
    """Each sentence from the front. The first of each split is also seen from the side."""
    folder.mkdir(exist_ok=True)
    rng, rows = np.random.default_rng(0), []
    for split, glosses in (('train', sentences), ('dev', sentences[:2])):
        for index, gloss in enumerate(glosses):
            source = f'{prefix}{split}{index}'
            for view in ('Front',) if index else ('Front', 'R45'):
                name = f'{source}_{view}'
                np.save(folder / f'{name}.npy', rng.random((16, 3, 2)))
                rows.append([name, f'{name}.npy', 'points:xy', 30, gloss, split, view, source])
    return write_rows(folder / 'manifest.csv', 'id pose layout fps gloss split view source', rows)


def config(manifest, folder, **changes):
    """Three steps an epoch, each epoch kept. ``__`` in a change's name is a dot."""
    options = {
        'work_dir': str(folder),
        'randomness.seed': 0,
        'model.backbone.channels': 8,
        'model.temporal_conv.channels': 8,
        'train_dataloader.batch_size': 2,
        'train_cfg.max_epochs': 3,
        'train_cfg.val_interval': 1,
        'param_scheduler.0.end': 2,
        'default_hooks.checkpoint.interval': 1,
        'default_hooks.checkpoint.max_keep_ckpts': 9,
    }
    cfg = load_config('small/continuous_pose', options)
    cfg = load_config(cfg, {key.replace('__', '.'): value for key, value in changes.items()})
    use_corpus(cfg, manifest)
    return cfg


def train(manifest, folder, **changes):
    return train_model(config(manifest, folder, **changes))


def assert_same_weights(*paths):
    states = [read_checkpoint(path).state_dict for path in paths]
    torch.testing.assert_close(*states, rtol=0, atol=0)
