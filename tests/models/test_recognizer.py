import copy
from types import SimpleNamespace

import pytest
import torch
import torchvision
from mmengine.registry import DefaultScope
from torch import nn

from mmslr.checkpoints.weights import load_pretrained
from mmslr.models.backbones import FrameResNet, PatchResNet
from mmslr.models.recognizers import ISLRRecognizer
from mmslr.models.temporal import TemporalConv
from tests.models.builders import labelled, packed, random_clips, recognizer

KEYPOINTS = {'backbone': {'type': 'KeypointMLP', 'layout': 'points3:xy'}, 'neck': None}


@pytest.mark.parametrize(
    ('parts', 'shape'),
    [({}, (3, 40, 40)), ({'edge_copies': 'frames'}, (3, 40, 40)), (KEYPOINTS, (3, 2))],
)
@torch.no_grad()
def test_logits_are_the_same_alone_and_in_any_batch(parts, shape):
    model, clips = recognizer(**parts).eval(), random_clips([9, 1, 22, 4], shape)
    alone = [model(packed([clip])) for clip in clips]
    assert [int(outputs.lengths) for outputs in alone] == [3, 1, 6, 1]
    for order in ([0, 1, 2, 3], [2, 0], [3, 3, 1]):
        together = model(packed([clips[index] for index in order]))
        for row, index in enumerate(order):
            steps = alone[index].lengths[0]
            for batched, single in zip(together[:2], alone[index][:2], strict=True):
                torch.testing.assert_close(batched[row, :steps], single[0], rtol=0, atol=1e-12)


def test_only_real_frames_reach_the_backbones_statistics():
    model, inputs = recognizer(), packed(random_clips([3, 14]))
    model(inputs)
    real = nn.functional.conv2d(inputs.frames, model.backbone.conv1.weight, stride=2, padding=3)
    torch.testing.assert_close(model.backbone.bn1.running_mean, 0.1 * real.mean(dim=(0, 2, 3)))


def test_batch_padding_reaches_no_statistic_of_the_1d_cnn():
    conv = TemporalConv(3, channels=4).double()
    reference, clips = copy.deepcopy(conv), random_clips([16, 28], (3,))
    padded = nn.utils.rnn.pad_sequence(clips, batch_first=True, padding_value=1e3)
    actual, steps = conv(padded, torch.tensor([16, 28]))

    rows = [clip.T for clip in clips]
    for convolve, norm in zip(reference.convs, reference.norms, strict=True):
        rows = [convolve(row) for row in rows]
        joined = norm(torch.cat(rows, dim=1)[None])[0].relu()
        rows = [nn.MaxPool1d(2)(row) for row in joined.split([r.shape[1] for r in rows], dim=1)]
    assert steps.tolist() == [1, 4]
    for clip, length, expected in zip(actual, steps, rows, strict=True):
        torch.testing.assert_close(clip[:length], expected.T)
    torch.testing.assert_close(conv.state_dict(), reference.state_dict())


@torch.no_grad()
def test_edges_are_the_recipes_copies_of_the_first_and_last_frame():
    model, (clip,) = recognizer(neck=None).eval(), random_clips([10])
    features = model.encode_frames(packed([clip[[0] * 6 + list(range(10)) + [9] * 8]]))
    conv_features, steps = model.temporal_conv(features[None], torch.tensor([24]))
    unit_classes = nn.functional.normalize(model.head.classifier.weight, dim=1)
    expected = model.temporal_model.rnn(conv_features)[0] @ unit_classes.T
    assert steps == 3
    torch.testing.assert_close(model(packed([clip])).logits, expected)


@torch.no_grad()
def test_the_default_backbone_is_torchvisions_resnet18(tmp_path):
    stock = torchvision.models.resnet18().eval()
    torch.save(stock.state_dict(), tmp_path / 'imagenet.pth')
    ours = FrameResNet(pretrained=str(tmp_path / 'imagenet.pth')).eval()
    ours.init_weights()
    stock.fc, frames = nn.Identity(), torch.randn(2, 3, 64, 64)
    actual = ours(frames, torch.tensor([2])).mean(dim=(2, 3))
    torch.testing.assert_close(actual, stock(frames), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ('backbone', 'stages'),
    [
        ({'type': 'ResNet', 'depth': 18}, (3, 4)),
        ({'type': 'MobileNetV2', 'widen_factor': 0.25}, 1),
        ({'type': 'torchvision.resnet18'}, 2),
        ({'type': 'torchvision.shufflenet_v2_x0_5'}, ()),
    ],
)
def test_other_2d_backbones_train(backbone, stages):
    model = recognizer(backbone=backbone, neck={'type': 'TMENeck', 'stages': stages}).float()
    clips = [clip.float() for clip in random_clips([4, 2])]
    sum(model.loss(packed(clips), labelled([1], [2])).values()).backward()
    assert all(w.grad is not None for w in model.parameters() if w.requires_grad)


def test_another_vocabulary_keeps_the_classifier_rows_of_shared_glosses():
    source, target = recognizer(('A', 'B', 'C')), recognizer(('C', 'X'))
    theirs = source.head.classifier.weight.detach().add_(1)
    rows = target.adapt_state(source.state_dict(), ('A', 'B', 'C'))['head.classifier.weight']
    assert torch.equal(rows, torch.stack([theirs[0], theirs[3], target.head.classifier.weight[2]]))


@torch.no_grad()
def test_lengths_come_back_from_the_device_that_ddp_moved_them_to():
    with DefaultScope.overwrite_default_scope('mmaction'):
        isolated = ISLRRecognizer(KEYPOINTS['backbone'], {'type': 'TSNHead', 'num_classes': 2})
    isolated.cls_head = nn.Identity()
    inputs = packed(random_clips([9, 12], (3, 2)))
    moved = inputs._replace(lengths=SimpleNamespace(cpu=lambda: inputs.lengths))
    for model in (recognizer(**KEYPOINTS).eval(), isolated.double().eval()):
        torch.testing.assert_close(model(moved), model(inputs))


@pytest.mark.cuda
@torch.no_grad()
def test_a_gpu_gives_the_cpus_logits():
    model, inputs = recognizer().eval(), packed(random_clips([9, 9, 12]))
    expected = model(inputs).logits
    actual = model.cuda()(inputs._make(part.cuda() for part in inputs)).logits
    torch.testing.assert_close(actual.cpu(), expected)


def test_a_patch_resnet_starts_from_the_shipped_weights_or_from_a_recognizers(tmp_path):
    shipped = load_pretrained('mmslr://patch_resnet')
    whole = {f'backbone.{key}': value for key, value in shipped.items()}
    torch.save({'state_dict': {**whole, 'head.bias': torch.ones(1)}}, tmp_path / 'whole.pth')
    for name in ('mmslr://patch_resnet', str(tmp_path / 'whole.pth')):
        backbone = PatchResNet(strides=(2, 1, 2), pretrained=name)
        backbone.init_weights()
        torch.testing.assert_close(dict(backbone.state_dict()), shipped, rtol=0, atol=0)
