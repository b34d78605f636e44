import math
from itertools import product

import pytest
import torch
from mmaction.registry import MODELS
from mmaction.structures import ActionDataSample
from mmengine.registry import DefaultScope

import mmslr.plugin  # noqa: F401
from mmslr.models.necks import TMENeck
from mmslr.safety import InputError
from tests.models.builders import packed, random_clips, recognizer


def literal_tme(neck, clip):
    """Equations 12–18 on one T×C×H×W clip, a node and an edge at a time."""
    frames, _, height, width = clip.shape
    places = list(product(range(height), range(width)))
    token = {(t, p): clip[t, :, p[0], p[1]] for t in range(frames) for p in places}
    w_q, w_g = neck.query.weight.T, neck.graph_conv.weight.T

    def similarity(one, other):
        if neck.key is not None:
            return (one @ w_q) @ (other @ neck.key.weight.T) / math.sqrt(w_q.shape[1])
        one, other = one @ w_q, other @ w_q
        return math.sqrt(w_q.shape[1]) * (one @ other) / (one.norm() * other.norm())

    edges = {node: {node: clip.new_ones(())} for node in token}
    for t, i in product(range(frames - 1), places):
        score = {j: similarity(token[t, i], token[t + 1, j]) for j in places}
        kept = sorted(places, key=lambda j: -score[j].item())[: neck.top_k]
        for j in kept:
            weight = score[j].exp() / sum(score[other].exp() for other in kept)
            weight = weight if neck.weighted_edges else clip.new_ones(())
            edges[t, i][t + 1, j] = edges[t + 1, j][t, i] = weight

    degree = {node: sum(edges[node].values()) for node in token}
    enhanced = clip.clone()
    for node in token:
        gathered = sum(
            weight / (degree[node] * degree[other]).sqrt() * (token[other] @ w_g)
            for other, weight in edges[node].items()
        )
        if neck.activation:
            gathered = gathered.clamp(min=0)
        enhanced[node[0], :, node[1][0], node[1][1]] = token[node] + neck.alpha * gathered
    return enhanced


def make_neck(**options):
    torch.manual_seed(0)
    return TMENeck(5, key_channels=3, **{'alpha': 0.6, **options}).double()


EVERY_OPTION = {'matching': 'cosine', 'activation': True}


@pytest.mark.parametrize('weighted_edges', [True, False])
@pytest.mark.parametrize(
    'options',
    [
        *({'top_k': top_k} for top_k in (1, 3, 50)),
        *({name: value} for name, value in EVERY_OPTION.items()),
        EVERY_OPTION,
    ],
    ids=str,
)
def test_outputs_and_gradients_are_those_of_the_equations(options, weighted_edges):
    neck = make_neck(weighted_edges=weighted_edges, **options)
    clips = [clip.requires_grad_() for clip in random_clips([4, 1, 3], (5, 2, 3))]
    actual = neck(*packed(clips))
    expected = torch.cat([literal_tme(neck, clip) for clip in clips])
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-12)

    leaves = [*clips, *(weights for weights in neck.parameters() if weights.requires_grad)]
    gradients = [torch.autograd.grad(output.sin().sum(), leaves) for output in (actual, expected)]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-11)


@pytest.mark.parametrize('alpha', [0.0, 0.1])
def test_queries_and_keys_learn_once_alpha_is_not_zero(alpha):
    neck = make_neck(alpha=alpha)
    neck(*packed(random_clips([3], (5, 3, 3)))).square().sum().backward()
    assert neck.alpha.grad != 0
    assert neck.query.weight.grad.any() == neck.key.weight.grad.any() == bool(alpha)


def test_an_untrained_cosine_follows_a_picture_that_moves():
    neck = make_neck(top_k=1, alpha=1.0, matching='cosine')
    ((frame,),) = random_clips([1], (5, 4, 8))
    clip = torch.stack([frame, frame.roll(2, dims=2)])
    # Each token's one neighbour is its own copy, so it gathers just what it has.
    own = neck.graph_conv(clip.movedim(1, 3)).movedim(3, 1)
    torch.testing.assert_close(neck(*packed([clip])), clip + own)


def test_an_unknown_matching_is_refused():
    with pytest.raises(InputError, match="'product' or 'cosine', not 'cos'"):
        make_neck(matching='cos')


def test_it_starts_as_the_identity():
    inputs = packed(random_clips([3], (5, 3, 3)))
    assert torch.equal(TMENeck(5).double()(*inputs), inputs.frames)


@pytest.mark.parametrize('options', [{}, EVERY_OPTION])
def test_a_frame_affects_exactly_its_declared_reach(options):
    neck, (clip,) = make_neck(**options), random_clips([9], (5, 3, 3))
    changed = clip.clone()
    changed[4] += torch.randn_like(clip[4])
    change = (neck(*packed([clip])) - neck(*packed([changed]))).flatten(1).norm(dim=1)
    # A token's edges to the next frame sum to 1, so degrees carry a change forward only.
    assert [frame - 4 for frame in range(9) if change[frame] > 1e-12] == [-1, 0, 1, neck.reach]


def test_config_places_it_after_any_stage():
    assert list(recognizer().necks.keys()) == ['stage3', 'stage4']
    necks = recognizer(neck={'type': 'TMENeck', 'stages': (1, 2)}).necks
    assert [necks.after(stage)[0].query.in_features for stage in (1, 2)] == [4, 8]
    with pytest.raises(InputError, match='cannot follow stage 5'):
        recognizer(neck={'type': 'TMENeck', 'stages': 5})


def test_it_is_a_neck_of_mmaction2s_own_recognizer():
    with DefaultScope.overwrite_default_scope('mmaction'):
        model = MODELS.build(
            {
                'type': 'Recognizer3D',
                'backbone': {'type': 'ResNet3d', 'depth': 18, 'base_channels': 4},
                'neck': {'type': 'TMENeck', 'in_channels': 32, 'alpha': 0.5, 'top_k': 2},
                'cls_head': {'type': 'I3DHead', 'num_classes': 3, 'in_channels': 32},
            }
        )
    samples = [ActionDataSample().set_gt_label(label) for label in (0, 2)]
    videos = torch.randn(2, 1, 3, 16, 64, 64)
    model(videos, samples, mode='loss')['loss_cls'].backward()
    assert model.neck.query.weight.grad.any()
    assert [s.pred_score.numel() for s in model.eval()(videos, samples, mode='predict')] == [3, 3]

    neck, clips = make_neck(), random_clips([3, 3], (5, 2, 2))
    expected = torch.stack([literal_tme(neck, clip) for clip in clips])
    torch.testing.assert_close(
        neck(torch.stack(clips).transpose(1, 2))[0].transpose(1, 2), expected
    )
