"""C2SLR's backbone, attention, Transformer and losses."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmaction.registry import TRANSFORMS
from mmengine.dataset import Compose
from torchvision.models.vgg import cfgs, make_layers

from mmslr.media import Keypoints, write_video
from mmslr.models.backbones import FrameVGG
from mmslr.models.c2slr import SentenceConsistencyLoss, SpatialAttentionNeck
from mmslr.models.local_transformer import LocalTransformer
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from mmslr.structures import Clip, Layout, Timeline
from tests.models.builders import labelled, packed, random_clips, recognizer
from tests.peers.oracles import attention_mask, local_transformer, randomize, sentence_embedding


@torch.no_grad()
def test_the_backbone_is_torchvisions_vgg11(tmp_path):
    features, x = make_layers(cfgs['A'], batch_norm=True).eval(), torch.randn(2, 3, 32, 32)
    state = {f'features.{k}': v for k, v in features.state_dict().items() if 'tracked' not in k}
    torch.save({**state, 'classifier.0.bias': torch.zeros(4)}, tmp_path / 'vgg.pth')
    backbone = FrameVGG(f'{tmp_path}/vgg.pth').eval()
    backbone.init_weights()
    assert torch.equal(backbone(x, torch.tensor([2])), features(x))
    assert backbone.stage_channels == (64, 128, 256, 256, 512, 512, 512, 512)


@torch.no_grad()
def test_spatial_attention_is_its_equation():
    neck, [x] = randomize(SpatialAttentionNeck()), random_clips([2], (4, 3, 5))
    wanted = torch.stack([frame * attention_mask(neck, frame) for frame in x])
    torch.testing.assert_close(neck(*packed([x])), wanted)


@torch.no_grad()
def test_the_local_transformer_is_its_equation_and_sees_no_padding():
    # So wide a window reaches the steps that share the furthest relative position.
    model = randomize(LocalTransformer(4, num_heads=2, hidden_channels=6, window=20))
    x, lengths = torch.randn(2, 19, 4).double(), [3, 19]
    for row, length, ours in zip(x, lengths, model(x, torch.tensor(lengths)), strict=True):
        torch.testing.assert_close(ours[:length], local_transformer(model, row[:length], 20))


def test_sentence_consistency_is_its_equation_and_leaves_its_anchor_alone():
    loss, lengths = randomize(SentenceConsistencyLoss(4, 4, 2, 6)), [2, 5]
    conv, sequence = (torch.randn(2, 5, 4).double().requires_grad_() for _ in range(2))
    features = SimpleNamespace(conv=conv, sequence=sequence, lengths=torch.tensor(lengths))
    ours = loss(None, [], features)['loss_sentence']

    def distance(anchor, other):
        first = sentence_embedding(loss.embed, conv[anchor, : lengths[anchor]])
        second = sentence_embedding(loss.embed, sequence[other, : lengths[other]])
        return 1 - first @ second / (first.norm() * second.norm())

    wanted = sum(max(distance(clip, clip) - distance(clip, 1 - clip) + 2, 0) for clip in (0, 1))
    torch.testing.assert_close(ours, wanted / 2)
    ours.backward()
    assert conv.grad is None and sequence.grad[1].all() and not sequence.grad[0, 2:].any()


def guided():
    head = {'losses': [{'type': 'SpatialConsistencyLoss', 'stage': 1}]}
    return randomize(recognizer(neck={'type': 'SpatialAttentionNeck', 'stages': 1}, head=head))


@torch.no_grad()
def test_spatial_consistency_is_its_equation_and_skips_what_was_not_found():
    model, clips, samples = guided(), random_clips([2, 1], (3, 24, 40)), labelled([1], [2])
    points = torch.rand(3, 3, 3)
    points[..., 2] = torch.tensor([[1, 1, 1], [0, 0, 0], [0, 1, 0]])
    samples[0].face_and_hands, samples[1].face_and_hands = points.split([2, 1])
    [neck], errors = model.necks.after(1), 0
    for frame, own in zip(model.backbone.forward_stage(1, *packed(clips)), points, strict=True):
        mask, found = attention_mask(neck, frame), [(x, y) for x, y, seen in own.tolist() if seen]
        for row, column in np.ndindex(6, 10) if found else ():
            squares = [((column - 9 * x) / 10) ** 2 + ((row - 5 * y) / 6) ** 2 for x, y in found]
            errors += (mask[row, column] - math.exp(-min(squares) * 14**2 / 2)) ** 2
    terms = model(packed(clips), samples, mode='loss')
    torch.testing.assert_close(terms['loss_spatial'], errors / (3 * 6 * 10))


def test_the_points_follow_the_box_the_timing_the_crop_and_the_flip(tmp_path, monkeypatch):
    frames, points = np.zeros((8, 48, 64, 3), np.uint8), np.zeros((8, 133, 3), np.float32)
    for frame in range(8):
        x = 24 + 2 * frame
        frames[frame, 22:26, x - 2 : x + 2], points[frame, 9] = 255, (x, 24, 0.7)
    write_video(tmp_path / 'dot.mp4', frames, 25)
    wrist = Keypoints(points, Layout.parse('wholebody133:xyc'), Timeline.regular(8, 25))
    monkeypatch.setattr(EstimatedKeypoints, 'open', lambda *_: wrist)
    steps = [
        {'type': 'OpenSignClip'},
        {'type': 'RescaleTime', 'scale_range': (0.6, 0.8), 'min_frames': 1, 'stride': 1},
        {'type': 'DecodeSignClip', 'size': (80, 80)},
        {'type': 'FindFaceAndHands'},
        {'type': 'RandomCrop', 'size': 64},
        {'type': 'Flip', 'flip_ratio': 1},
        {'type': 'PackWithFaceAndHands'},
    ]
    clip = Clip('dot', video=tmp_path / 'dot.mp4', box=(8, 4, 48, 40))
    pipeline = Compose([TRANSFORMS.build(step) for step in steps])
    sample = pipeline({'clip': clip, 'fps': 25, 'glosses': ['A']})
    for picture, own in zip(sample['inputs'], sample['data_samples'].face_and_hands, strict=True):
        row, column = (picture[..., 0] > 128).nonzero().float().mean(dim=0) + 0.5
        torch.testing.assert_close(own[1, :2] * 64, torch.stack([column, row]), atol=1, rtol=0)
        assert own[:, 2].tolist() == [0, 1, 0]


def test_what_a_part_lacks_is_named():
    with pytest.raises(InputError, match='FindFaceAndHands'):
        guided()(packed(random_clips([4])), labelled([1]), mode='loss')
    with pytest.raises(InputError, match='6 channels among 8 heads'):
        LocalTransformer(6)
    with pytest.raises(InputError, match='maps 8 to 16'):
        SentenceConsistencyLoss(8, 16)
