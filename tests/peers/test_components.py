"""The peers' parts in training, and their configs."""

import pytest
import torch

from mmslr.apis import load_config
from mmslr.models.backbones import FrameResNet, SENResNet
from mmslr.models.heads import CTCOutputs
from mmslr.models.losses import VisualAlignmentLoss
from tests.models.builders import labelled, packed, random_clips, recognizer


def test_visual_alignment_is_its_equation_and_leaves_its_teacher_alone():
    conv_logits, logits = (torch.randn(2, 3, 5, requires_grad=True) for _ in range(2))
    outputs = CTCOutputs(conv_logits, logits, torch.tensor([3, 1]))
    loss = VisualAlignmentLoss()(outputs, [])['loss_alignment']
    divergences = []
    for clip, step in ((0, 0), (0, 1), (0, 2), (1, 0)):
        p, q = ((z[clip, step, 1:].double() / 8).softmax(dim=0) for z in (logits, conv_logits))
        divergences.append((p * (p / q).log()).sum().item())
    assert loss.item() == pytest.approx(25 * 8**2 * sum(divergences) / 4, rel=1e-3)
    loss.backward()
    assert logits.grad is None and conv_logits.grad[0, :, 1:].all()


def test_all_the_parts_learn_together_with_tme():
    model = recognizer(
        backbone={'type': 'SENResNet', 'depth': 10, 'base_channels': 4},
        neck=[
            {'type': 'CorrelationNeck', 'alpha': 0.5},
            {'type': 'SignGraphNeck'},
            {'type': 'TMENeck', 'alpha': 0.5},
        ],
        head={'share_classifier': False, 'losses': [{'type': 'VisualAlignmentLoss'}]},
    )
    losses = model(packed(random_clips([9, 6])), labelled([1, 2], [3]), mode='loss')
    assert set(losses) == {'loss_conv_ctc', 'loss_ctc', 'loss_alignment'}
    sum(losses.values()).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


def test_sen_starts_from_a_plain_resnet_and_its_gates_are_never_frozen(tmp_path):
    plain = FrameResNet(depth=10, base_channels=4).state_dict()
    torch.save(plain, tmp_path / 'plain.pth')
    sen = SENResNet(depth=10, base_channels=4, pretrained=f'{tmp_path}/plain.pth', frozen_stages=4)
    sen.init_weights()
    assert all(torch.equal(sen.state_dict()[key], value) for key, value in plain.items())
    assert all(p.requires_grad == (key not in plain) for key, p in sen.named_parameters())


@pytest.mark.parametrize('name', ['signgraph', 'mska', 'mmtlb', 'c2slr', 'hste'])
def test_table_1_has_the_peers_own_recipe_and_the_corpus_of_the_other_rows(name):
    for corpus in ('pt14mv', 'cslmv'):
        row, other = (load_config(f'studies/{corpus}_table1/{n}') for n in (name, 'canonslr'))
        peer = load_config(f'peers/{name}')
        if (name, corpus) == ('c2slr', 'cslmv'):
            peer.model.temporal_model.update(window=5.0, query_context=False)
            peer.model.data_preprocessor = row.model.data_preprocessor
        assert (row.model, row.train_cfg) == (peer.model, peer.train_cfg)
        assert row.test_evaluator == row.val_evaluator == other.test_evaluator
        for loader in ('train_dataloader', 'val_dataloader', 'test_dataloader'):
            assert row[loader].dataset.manifest == other[loader].dataset.manifest


@pytest.mark.parametrize('name', ['smkd', 'vac', 'sen', 'corrnet'])
def test_a_peer_is_the_same_model_in_each_of_its_configs(name):
    peer = load_config(f'peers/{name}')
    for corpus in ('pt14mv', 'cslmv'):
        row = load_config(f'studies/{corpus}_table1/{name}')
        if (name, corpus) == ('corrnet', 'cslmv'):
            peer.model.neck.stages = (3, 4)
        assert (row.model, row.train_cfg) == (peer.model, peer.train_cfg)
        for config in (row, peer):
            assert config.train_dataloader.dataset.pipeline[2].interpolation == 'lanczos'
        assert row.test_dataloader.dataset.pipeline == peer.test_dataloader.dataset.pipeline
        assert row.test_dataloader.dataset.manifest == f'data/{corpus}/manifest.csv'
    small = load_config(f'small/{name}').model
    assert (small.head, small.backbone.type) == (peer.model.head, peer.model.backbone.type)
    assert (small.neck or {}).get('type') == peer.model.get('neck', {}).get('type')
