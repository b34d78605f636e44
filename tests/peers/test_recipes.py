"""MMTLB, C2SLR and HSTE, from a manifest to an exported file."""

import numpy as np
import pytest
import torch

from mmslr.apis import export_onnx, load_config, load_recognizer, train_model
from mmslr.checkpoints import read_checkpoint, restore_model
from mmslr.media import Keypoints
from mmslr.structures import Layout
from tests.models.builders import packed, random_clips
from tests.tiny import film, log_of, write_corpus

_RESNET = {'pretrained': None, 'depth': 10, 'base_channels': 4}
_SHRUNK = {
    'mmtlb': {
        'model.backbone': {'pretrained': None, 'thinning': 8},
        'model.temporal_model': {'channels': 8, 'hidden_channels': 8},
        'train_dataloader.dataset.pipeline.4.scale': (32, 32),
        'train_dataloader.dataset.pipeline.5.prob': 1,
    },
    'c2slr': {
        'model.backbone': {'type': 'FrameResNet', **_RESNET},
        'model.neck.stages': 2,
        'model.head.losses.0.stage': 2,
        'train_dataloader.dataset.pipeline.2.size': (36, 36),
        'train_dataloader.dataset.pipeline.4.size': 32,
    },
    'hste': {
        'model.backbone': _RESNET,
        'model.temporal_conv.channels': 8,
        'train_dataloader.dataset.pipeline.1.min_frames': 8,
        'train_dataloader.dataset.pipeline.2.size': (36, 36),
        'train_dataloader.dataset.pipeline.3.size': 32,
    },
}
_LOSSES = {
    'mmtlb': ['loss_ctc'],
    'c2slr': ['loss_ctc', 'loss_spatial', 'loss_sentence'],
    'hste': ['loss_ctc', 'loss_conv_ctc', 'loss_alignment', 'loss_cross_scale'],
}


def shrunk_config(name, work_dir):
    options = {**_SHRUNK[name], 'train_cfg.max_epochs': 1, 'record_framing': False}
    options |= {'work_dir': str(work_dir), 'train_dataloader.dataset.indices': 4}
    for loader in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
        options |= {f'{loader}.num_workers': 0, f'{loader}.persistent_workers': False}
    for loader in ('val_dataloader', 'test_dataloader'):
        options[f'{loader}.dataset.pipeline.1.size'] = (36, 36)
        options[f'{loader}.dataset.pipeline.2.crop_size'] = 32
    return load_config(f'peers/{name}', options)


def find_nobody(clip, footage, *_):
    points = np.zeros((len(footage), 133, 3), np.float32)
    return Keypoints(points, Layout.parse('wholebody133:xyc'), footage.timeline)


@pytest.mark.parametrize('name', _SHRUNK)
def test_it_trains_recognizes_and_exports_and_ignores_its_batch(name, tmp_path, monkeypatch):
    # C2SLR looks for the face and hands, and must train on where it finds none.
    monkeypatch.setattr('mmslr.recognition.streams.find_keypoints', find_nobody)
    best = train_model(shrunk_config(name, tmp_path / 'run'), data=write_corpus(tmp_path))
    assert all(f' {term}: ' in log_of(tmp_path / 'run') for term in _LOSSES[name])

    export_onnx(best, tmp_path / 'model.onnx')
    frames = film(['RED', 'BLUE', 'GREEN'])
    paths = (best, tmp_path / 'model.onnx')
    logits = [load_recognizer(path)(frames, fps=25, keep_features=True).logits for path in paths]
    np.testing.assert_allclose(*logits, atol=1e-3)

    model, clips = restore_model(read_checkpoint(best)).double(), random_clips([5, 14], (3, 32, 32))
    with torch.no_grad():
        for clip, together in zip(clips, model(packed(clips)).logits, strict=True):
            [alone] = model(packed([clip])).logits
            torch.testing.assert_close(together[: len(alone)], alone)
