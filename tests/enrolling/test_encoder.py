import itertools
import math

import numpy as np
import pytest
import torch

from mmslr.apis import load_config, pretrain_encoder
from mmslr.apis import runs as pretraining_api
from mmslr.apis.enrolling import load_encoder
from mmslr.checkpoints import read_checkpoint, shipped_encoder
from mmslr.engine.pretraining import Pretraining, contrastive_loss
from mmslr.generated import handshapes
from mmslr.generated.endless.hand import hand_points
from mmslr.models.backbones import LandmarkEncoder
from mmslr.recognition.steps.landmarks import SelectLandmarks
from mmslr.recognition.steps.sign_description import DescribeSign
from mmslr.safety import InputError
from mmslr.structures import Layout
from tests.enrolling.conftest import performances
from tools import few_shot

STYLE = {'clips': 4, 'frames': (8, 12), 'signs': 2, 'haste': 0.5, 'pauses': 0.5, 'cut': 0.5}
TINY = {
    'pretraining.steps': 4,
    'pretraining.styles': [STYLE],
    'pretraining.fidgets': 2,
    'model.backbone.channels': 16,
}


def describe(hands, step=DescribeSign):
    given = {'keypoint': hands.copy(), 'visible': hands.any(axis=2)}
    return step()({**given, 'layout': Layout.parse('hands42:xyz')})['keypoint']


@pytest.fixture(scope='module')
def encoder():
    return load_encoder()


@pytest.fixture(scope='module')
def bodies():
    """Clips × T×49×4."""
    return torch.from_numpy(performances(seed=1, body=True)[0])


def test_the_loss_is_its_equation():
    vectors = torch.nn.functional.normalize(torch.randn(7, 5), dim=1)
    signs, total = torch.tensor([0, 1, 0, 1, 2, 2, 2]), 0
    for i in range(7):
        odds = {j: math.exp(3 * vectors[i] @ vectors[j]) for j in range(7) if j != i}
        total -= math.log(sum(odds[j] for j in odds if signs[j] == signs[i]) / sum(odds.values()))
    assert contrastive_loss(vectors, signs, 3).item() == pytest.approx(total / 7, rel=1e-5)


def test_an_interrupted_pretraining_ends_with_the_same_weights(tmp_path, monkeypatch):
    def pretrain(folder, **changes):
        options = {**TINY, **changes, 'work_dir': str(tmp_path / folder)}
        return read_checkpoint(pretrain_encoder(load_config('sign_encoder', options), device='cpu'))

    whole, draw = pretrain('whole'), Pretraining._draw
    monkeypatch.setattr(pretraining_api, '_SAVE_EVERY', 2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Pretraining, '_draw', lambda plan, step: draw(plan, step + 0 // (3 - step)))
        pretrain('parts')
    assert read_checkpoint(tmp_path / 'parts/latest.pth').meta['step'] == 2
    torch.testing.assert_close(pretrain('parts').state_dict, whole.state_dict, rtol=0, atol=0)
    assert load_encoder(whole).checkpoint.state_dict['backbone.norm.weight'].shape == (16,)
    with pytest.raises(InputError, match='other settings'):
        pretrain('parts', **{'pretraining.seed': 1})


def test_the_shipped_weights_are_those_of_the_shipped_config():
    shipped, cfg = read_checkpoint(shipped_encoder()), load_config('sign_encoder')
    assert Pretraining(**shipped.config['pretraining']) == Pretraining(**cfg.pretraining)
    assert shipped.test_pipeline == cfg.to_dict()['test_dataloader']['dataset']['pipeline']
    assert shipped.config['enrolling'] == cfg.to_dict()['enrolling']
    assert shipped.meta['step'] == cfg.pretraining.steps
    assert shipped_encoder().stat().st_size < 8e6


def test_generated_signs_are_seeded_and_their_handshapes_differ():
    one, same, other = (performances(seed) for seed in (0, 0, 1))
    assert np.array_equal(one, same) and not np.array_equal(one, other) and np.isfinite(one).all()
    upright = np.tile([0, 0, 0, 0, -1, 0, 0, 0, -1], (len(handshapes.NAMES), 1))
    hands = hand_points(np.hstack([upright, handshapes.HANDSHAPES]))
    gaps = [np.abs(a - b).max() for a, b in itertools.combinations(hands, 2)]
    assert len(hands) >= 40 and min(gaps) > 0.008


def test_a_description_ignores_place_size_order_and_empty_frames(takes):
    hands = takes[0, 0]
    seen = hands.any(axis=2, keepdims=True)
    moved = np.roll((300 * hands + (50, 20, 0)) * seen, 21, axis=1).astype(np.float32)
    padded = np.pad(moved, ((5, 9), (0, 0), (0, 0)))
    np.testing.assert_allclose(describe(padded), describe(hands), atol=2e-3)


def test_a_left_handed_signer_is_read_as_a_right_handed_one(encoder, takes):
    own, mirrored = (
        encoder.embed([torch.from_numpy(describe(c * flip, SelectLandmarks)) for c in takes[0]])
        for flip in np.array([[1, 1, 1], [-1, 1, 1]], np.float32)
    )
    assert ((mirrored @ own.T).argmax(axis=1) == np.arange(len(own))).all()


def test_a_vector_ignores_the_signers_place_and_size(encoder, bodies):
    moved = bodies.clone()
    moved[..., :3] = (300 * bodies[..., :3] + torch.tensor([50, 20, 0])) * bodies[..., 3:]
    np.testing.assert_allclose(encoder.embed(list(moved)), encoder.embed(list(bodies)), atol=2e-3)


def test_a_clip_has_the_same_vector_in_a_batch_as_alone(encoder, bodies):
    clips = [clip[: 24 - 4 * number] for number, clip in enumerate(bodies)]
    alone = np.concatenate([encoder.embed([clip]) for clip in clips])
    np.testing.assert_allclose(encoder.embed(clips), alone, atol=1e-4)


@torch.no_grad()
def test_a_frame_depends_only_on_those_within_reach(bodies):
    network = LandmarkEncoder(pretrained='mmslr://sign_encoder').eval()
    network.init_weights()
    long, frame = bodies.flatten(0, 1)[None], 84
    near = long[:, frame - network.reach : frame + network.ahead + 1]
    for whole, part in zip(network.read(long), network.read(near), strict=True):
        torch.testing.assert_close(part[0, network.reach], whole[0, frame], atol=1e-3, rtol=1e-3)


def test_time_warping_is_the_cheapest_of_all_paths():
    queries, examples = torch.randn(2, 4, 3), torch.randn(3, 4, 3)

    def cheapest(a, b):
        if not (len(a) and len(b)):
            return 0 if len(a) == len(b) else math.inf
        rest = min(cheapest(a[1:], b[1:]), cheapest(a[1:], b), cheapest(a, b[1:]))
        return float((a[0] - b[0]).norm()) + rest

    expected = [[cheapest(query, example) for example in examples] for query in queries]
    np.testing.assert_allclose(few_shot.warp_distances(queries, examples), expected, rtol=1e-4)


def test_real_signs_are_read_better_than_without_pretraining(sample_data, capsys):
    few_shot.main([str(sample_data / 'dgs_hands/signs.csv'), '--examples', '1', '--draws', '3'])
    rows = dict(line.split('\t') for line in capsys.readouterr().out.splitlines()[1:])
    assert float(rows['Encoder']) > max(55, float(rows['Untrained']) + 10, float(rows['DTW']) + 5)
