"""A shipped graph with a checkpoint's weights, against the torch model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from mmslr.apis import load_recognizer
from mmslr.checkpoints import Checkpoint, build_model, restore_model, shipped_encoder
from mmslr.checkpoints.format import read_array_checkpoint, read_checkpoint, write_checkpoint
from mmslr.recognition.onnx_files import open_session
from mmslr.recognition.shipped_graphs import PAIRS, classifier_graph, embedder
from mmslr.structures import DataSpec
from mmslr.structures.data_sample import PackedClips

FRAMES = {'LandmarkEncoder': (23, 49, 4), 'SignEncoder': (16, 2, 94)}
GLOSSES = tuple('ABCD')


def random_checkpoint(backbone, head, change=()):
    """With other sizes of the head than the graphs were traced with."""
    sizes = {'examples': 9, 'most': 2} if head == 'PrototypeHead' else {}
    parts = {'backbone': {'type': backbone}, 'cls_head': {'type': head, 'scale': 11.0, **sizes}}
    parts['cls_head']['num_classes'] = None
    config = {**read_array_checkpoint(shipped_encoder()).config}
    config['model'], spec = (
        {'type': 'ISLRRecognizer', **parts, **dict(change)},
        DataSpec(GLOSSES, 12),
    )
    torch.manual_seed(0)
    weights = build_model(config['model'], spec).state_dict()
    for name, weight in weights.items():
        if name.endswith('rows'):
            weight.random_(9)
        else:
            weight += 0.05 * torch.randn_like(weight)
    return Checkpoint(weights, config, spec)


def with_arrays(checkpoint):
    return replace(checkpoint, state_dict={k: v.numpy() for k, v in checkpoint.state_dict.items()})


@pytest.mark.parametrize(('backbone', 'head'), PAIRS)
@torch.no_grad()
def test_it_gives_torchs_features_and_logits(backbone, head):
    checkpoint, frames = random_checkpoint(backbone, head), torch.rand(FRAMES[backbone])
    model, clip = restore_model(checkpoint), PackedClips(frames, torch.tensor([len(frames)]))
    session = open_session(classifier_graph(with_arrays(checkpoint)))
    [logits] = session.run(['logits'], {'frames': frames.numpy()})
    np.testing.assert_allclose(logits, model(clip), atol=1e-3)
    features = embedder(with_arrays(checkpoint))([frames.numpy()])
    np.testing.assert_allclose(features, model.extract_feat(clip), atol=1e-3)


@pytest.mark.parametrize(
    'change',
    [
        {'backbone': {'type': 'LandmarkEncoder', 'blocks': 3}},
        {'backbone': {'type': 'LandmarkEncoder', 'channels': 64}},
        {'temporal_model': {'type': 'BiLSTM'}},
    ],
)
def test_another_architecture_fits_no_graph(change):
    checkpoint = random_checkpoint('LandmarkEncoder', 'CosineHead', change)
    assert classifier_graph(with_arrays(checkpoint)) is None
    assert embedder(with_arrays(checkpoint)) is None


def test_a_head_with_other_classes_than_the_vocabulary_fits_no_graph():
    checkpoint = with_arrays(random_checkpoint(*PAIRS[0]))
    assert classifier_graph(replace(checkpoint, spec=DataSpec(GLOSSES[:3], 12))) is None


def test_the_torch_model_is_there_for_whoever_asks(tmp_path):
    write_checkpoint(tmp_path / 'a.pth', random_checkpoint(*PAIRS[0]))
    means = load_recognizer(tmp_path / 'a.pth').module.cls_head.means
    assert torch.equal(means, read_checkpoint(tmp_path / 'a.pth').state_dict['cls_head.means'])
