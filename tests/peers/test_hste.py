"""HSTE's shift, pooling and loss."""

import pytest
import torch
from torch.nn.functional import ctc_loss

from mmslr.models.hste import ExtensionShiftNeck, LiftPoolConv
from mmslr.safety import InputError
from tests.models.builders import labelled, packed, random_clips, recognizer
from tests.peers.oracles import convolve, extension_shift, lift_pool, randomize


@torch.no_grad()
def test_the_shift_is_its_equation_and_stays_within_each_clip():
    neck, clips = randomize(ExtensionShiftNeck(8)), random_clips([7, 2, 4], (8, 2, 3))
    wanted = torch.cat([extension_shift(neck, clip, dilation=3) for clip in clips])
    torch.testing.assert_close(neck(*packed(clips)), wanted)


@torch.no_grad()
def test_it_starts_as_a_shift_of_an_eighth_of_the_channels_each_way():
    [x] = random_clips([7], (8, 2, 3))
    assert torch.equal(ExtensionShiftNeck(8).double()(*packed([x])), x)
    shifted = ExtensionShiftNeck(8, alpha=1).double()(*packed([x])) - x
    torch.testing.assert_close(shifted[3], torch.cat([x[6, :1], x[0, 1:2], x[3, 2:]]))


@torch.no_grad()
def test_lift_pooling_is_its_equation_and_sees_no_padding():
    model = randomize(LiftPoolConv(3, 4))
    x, lengths = torch.randn(2, 24, 3).double(), torch.tensor([16, 24])
    ours, steps = model(x, lengths)
    assert steps.tolist() == [1, 3]
    for row, length, own in zip(x, lengths, ours, strict=True):
        clip = row[:length]
        for conv, norm, lift in zip(model.convs, model.norms, model.lifts, strict=True):
            clip = lift_pool(lift, norm(convolve(clip, conv)[2:-2]).relu())
        torch.testing.assert_close(own[: len(clip)], clip)


def hste(edge_copies='frames', **loss):
    head = {'losses': [{'type': 'CrossScaleLoss', 'hidden_channels': 6, **loss}]}
    neck = {'type': 'ExtensionShiftNeck', 'alpha': 0.5}
    return recognizer(neck=neck, head=head, edge_copies=edge_copies)


@torch.no_grad()
@pytest.mark.parametrize('edge_copies', ['frames', 'features'])
def test_each_of_three_stages_gets_a_ctc_loss_through_the_heads_classifier(edge_copies):
    model, labels = randomize(hste(edge_copies)), ([1, 2], [3])
    clips, [loss], total = random_clips([9, 6], (3, 64, 64)), model.head.losses, 0
    for clip, label, steps in zip(clips, labels, (3, 2), strict=True):
        rows = (torch.arange(4 * steps + 12) - 6).clamp(0, len(clip) - 1)
        x = clip[rows] if edge_copies == 'frames' else clip
        length = torch.tensor([len(x)])
        x = model.backbone.forward_stage(1, x, length)
        for stage, resize in zip((2, 3, 4), loss.resizers, strict=True):
            x = model.backbone.forward_stage(stage, x, length)
            assert resize(x).shape[1:] == (32, 2, 2)
            frames = loss.project(resize(x).mean(dim=(2, 3)))
            frames = frames if edge_copies == 'frames' else frames[rows]
            features = loss.temporal_conv(frames[None], torch.tensor([len(rows)]))[0][0]
            log_probs = model.head.classifier(features).log_softmax(dim=1)
            total += ctc_loss(log_probs, torch.tensor(label), [steps], [len(label)], 0, 'sum')
            x = model.necks(stage, x, length)
    terms = model(packed(clips), labelled(*labels), mode='loss')
    torch.testing.assert_close(terms['loss_cross_scale'], total / 2)


def test_settings_that_do_not_fit_are_named():
    with pytest.raises(InputError, match='1 or 2'):
        LiftPoolConv(3, pools=(4,))
    with pytest.raises(InputError, match='cannot score 5 stages'):
        hste(num_stages=5)
    with pytest.raises(InputError, match='kernel_size and pools'):
        hste(kernel_size=3)(packed(random_clips([8], (3, 64, 64))), labelled([1]), mode='loss')
