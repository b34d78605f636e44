"""Losses that read a recognizer's features."""

import pytest
import torch
from mmaction.registry import MODELS
from torch import nn

from mmslr.safety import InputError
from tests.models.builders import labelled, packed, random_clips, recognizer


@MODELS.register_module(force=True)
class FeatureSpy(nn.Module):
    def __init__(self, stage_channels, frame_channels, conv_channels, sequence_channels):
        super().__init__()
        self.widths = (stage_channels, frame_channels, conv_channels, sequence_channels)
        self.project = nn.Linear(frame_channels, 1)

    def forward(self, outputs, samples, features):
        self.features = features
        return {'loss_spy': self.project(features.frames).mean() + features.stage(1).mean()}


@MODELS.register_module(force=True)
class MaskingNeck(nn.Module):
    def __init__(self, in_channels):
        super().__init__()
        self.mask = nn.Conv2d(in_channels, 1, 1)

    def forward(self, x, lengths):
        return x * self.mask(x)


SPIED = {'head': {'losses': [{'type': 'FeatureSpy'}]}, 'neck': {'type': 'MaskingNeck', 'stages': 2}}


@pytest.mark.parametrize('edge_copies', ['features', 'frames'])
def test_a_loss_reads_the_features_of_the_real_frames(edge_copies):
    model, inputs = (
        recognizer(edge_copies=edge_copies, **SPIED).eval(),
        packed(random_clips([9, 3])),
    )
    model.loss(inputs, labelled([1], [2]))
    [spy] = model.head.losses
    features, neck = spy.features, model.necks['stage2']['MaskingNeck']
    assert spy.widths == ((4, 8, 16, 32), 32, 8, 8)

    x = inputs.frames
    for stage in (1, 2, 3, 4):
        x = model.backbone.forward_stage(stage, x, inputs.lengths)
        torch.testing.assert_close(features.stage(stage), x)
        if stage == 2:
            torch.testing.assert_close(features.neck(2, 'MaskingNeck.mask'), neck.mask(x))
            x = neck(x, inputs.lengths)
        torch.testing.assert_close(features.neck(stage), x)
    assert features.frame_lengths.tolist() == [9, 3]
    assert features.frames.shape == (2, 9, 32)
    real = torch.cat([features.frames[0], features.frames[1, :3]])
    torch.testing.assert_close(real, x.mean(dim=(2, 3)))
    steps = features.conv, features.sequence, features.lengths
    torch.testing.assert_close(steps, model.extract_feat(inputs))


def test_such_a_loss_trains_the_backbone_and_itself_in_mixed_precision():
    model = recognizer(**SPIED).float()
    with torch.autocast('cpu', torch.bfloat16):
        terms = model.loss(packed([random_clips([8])[0].float()]), labelled([1]))
    terms['loss_spy'].backward()
    assert terms['loss_spy'].dtype == torch.float32
    assert model.backbone.conv1.weight.grad.any()
    assert dict(model.named_parameters())['head.losses.0.project.weight'].grad.any()
    assert not any(module._forward_hooks for module in model.modules())


def test_nothing_is_recorded_unless_a_loss_asks(monkeypatch):
    monkeypatch.delattr(nn.Module, 'register_forward_hook')
    model = recognizer(head={'losses': [{'type': 'VisualAlignmentLoss'}]})
    assert 'loss_alignment' in model.loss(packed(random_clips([8])), labelled([1]))


def test_a_missing_stage_or_part_is_named():
    model = recognizer(**SPIED)
    model.loss(packed(random_clips([8])), labelled([1]))
    with pytest.raises(InputError, match='stage 5, and the backbone has 1 to 4'):
        model.head.losses[0].features.stage(5)
    with pytest.raises(InputError, match=r'These did: stage2\.MaskingNeck\.mask'):
        model.head.losses[0].features.neck(3, 'MaskingNeck.mask')


def test_of_two_streams_the_joint_head_alone_has_such_a_loss():
    pose = {'type': 'KeypointMLP', 'layout': 'points3:xy'}
    model = recognizer(type='TwoStreamRecognizer', pose_backbone=pose, **SPIED)
    inputs = packed(random_clips([8]))
    streams = {'video': inputs.frames, 'pose': random_clips([8], (3, 2))[0]}
    terms = model.loss(inputs._replace(frames=streams), labelled([1]))
    assert [name for name in terms if 'spy' in name] == ['loss_spy']
    assert model.head.losses[0].features.stage(4).shape[:2] == (8, 32)
