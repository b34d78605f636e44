"""MMAction2's and timm's backbones, against the stock networks on one clip alone."""

import sys

import pytest
import timm
import torch
import torchvision
from mmaction.registry import MODELS
from mmengine.registry import DefaultScope
from safetensors.torch import save_file

from mmslr.checkpoints.stored_config import vet_config
from mmslr.checkpoints.weights import pretrained_names
from mmslr.models.backbones import build_frame_backbone
from mmslr.models.folding import fold_batch_norms
from mmslr.recognition.streaming import overlapping_chunks
from mmslr.safety import InputError
from tests.models.builders import labelled, packed, random_clips, recognizer

TSM = {'type': 'ResNetTSM', 'depth': 18}
NARROW = {'depth': 18, 'base_channels': 4, 'pretrained': None, 'pretrained2d': False}
NON_LOCAL = {'non_local': ((0, 1, 0), (0,), (0,), (0,)), 'non_local_cfg': {'sub_sample': True}}
KEEP_FRAMES = {'temporal_strides': (1, 1, 1, 1), 'with_pool2': False}
SWIN = {'embed_dims': 4, 'depths': [2, 2, 1, 1], 'num_heads': [1] * 4}
VIDEO = {
    'tsm': TSM,
    'tsm around blocks': {**TSM, 'shift_place': 'block'},
    'non-local tsm': {**TSM, 'depth': 50, **NON_LOCAL},
    'mobile tsm': {'type': 'MobileNetV2TSM', 'widen_factor': 0.25},
    'x3d': {'type': 'X3D', 'gamma_w': 0.34, 'gamma_d': 0.4},
    'i3d': {'type': 'ResNet3d', **NARROW, **KEEP_FRAMES},
    'slowonly': {'type': 'ResNet3dSlowOnly', **NARROW},
    'csn': {'type': 'ResNet3dCSN', **NARROW, 'depth': 50, **KEEP_FRAMES},
    'r(2+1)d': {'type': 'ResNet2Plus1d', **NARROW, 'conv_cfg': {'type': 'Conv2plus1d'}},
    'swin': {'type': 'SwinTransformer3D', 'arch': SWIN, 'window_size': (2, 2, 2)},
}
VIT = {'type': 'timm.test_vit', 'img_size': 32}


@pytest.fixture(autouse=True)
def _scope():
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope('mmaction'):
        yield


def scrambled(backbone):
    """In float64, with no BatchNorm that starts at zero and so hides its branch."""
    for name, weight in backbone.named_parameters():
        if weight.ndim == 1 and name.endswith('weight'):
            torch.nn.init.uniform_(weight, 0.5, 1.5)
    return backbone.double().eval()


def stock_maps(config, state, clip):
    """T×C×H×W from MMAction2's own class."""
    segments = {'num_segments': len(clip)} if 'TSM' in config['type'] else {}
    stock = MODELS.build({**config, **segments})
    stock.double().load_state_dict(state)
    stock.eval()
    if segments:
        return stock(clip)
    maps = stock(clip.transpose(0, 1)[None])[0].transpose(0, 1)
    return maps.repeat_interleave(2, dim=0)[: len(clip)] if 'arch' in config else maps


@pytest.mark.filterwarnings('ignore:torch.meshgrid')
@pytest.mark.parametrize('name', VIDEO)
@torch.no_grad()
def test_each_packed_clip_gets_the_stock_networks_maps(name):
    ours, clips = scrambled(build_frame_backbone(VIDEO[name])), random_clips([7, 1, 2], (3, 32, 32))
    expected = [stock_maps(VIDEO[name], ours.network.state_dict(), clip) for clip in clips]
    torch.testing.assert_close(ours(*packed(clips)), torch.cat(expected), rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize('name', ['tsm', 'slowonly', 'swin'])
@torch.no_grad()
def test_a_stages_reach_makes_chunks_exact(name):
    ours, (x,) = scrambled(build_frame_backbone(VIDEO[name])), random_clips([45], (3, 16, 16))
    for stage in range(1, len(ours.stage_channels) + 1):

        def run(frames, stage=stage):
            return ours.forward_stage(stage, frames, torch.tensor([len(frames)]))

        chunks = list(overlapping_chunks(run, [x], ours.stage_reach(stage), 8))
        x = run(x)
        torch.testing.assert_close(torch.cat(chunks), x, rtol=1e-7, atol=1e-12)


def test_batchnorm_sees_the_whole_batch_and_recomputing_changes_nothing():
    config, clips = VIDEO['i3d'], random_clips([3, 3], (3, 32, 32))
    ours = scrambled(build_frame_backbone({**config, 'with_cp': True})).train()
    stock = MODELS.build(config).double()
    stock.load_state_dict(ours.network.state_dict())
    maps = ours(*packed(clips))
    # Another batch passes before the backward pass.
    ours.eval()(*packed(clips[:1]))
    ours.train()
    maps.square().sum().backward()
    stock(torch.stack(clips).transpose(1, 2)).square().sum().backward()
    torch.testing.assert_close(ours.network.state_dict(), stock.state_dict())
    torch.testing.assert_close(ours.network.conv1.conv.weight.grad, stock.conv1.conv.weight.grad)


@pytest.mark.parametrize(
    'backbone',
    [
        VIDEO['x3d'],
        {'type': 'ResNet3dCSN', 'depth': 50, 'base_channels': 4},
        VIDEO['swin'],
        {'type': 'timm.test_convnext'},
        VIT,
    ],
    ids=lambda backbone: backbone['type'],
)
def test_every_weight_learns_with_tme(backbone):
    model = recognizer(backbone=backbone, neck={'type': 'TMENeck'}).float()
    model.init_weights()
    clips = [clip.float() for clip in random_clips([5, 2])]
    sum(model.loss(packed(clips), labelled([1], [2])).values()).backward()
    assert all(w.grad is not None for w in model.parameters() if w.requires_grad)


def test_every_other_backbone_of_mmaction_is_refused_with_a_remedy():
    # This imports only once mmslr has mended MMAction2.
    from mmaction.models import backbones as stock_backbones

    working = {config['type'] for config in VIDEO.values()} | {'ResNet', 'MobileNetV2'}
    for name in set(stock_backbones.__all__) - working:
        with pytest.raises(InputError, match=f'The backbone {name} .* Use .* instead'):
            build_frame_backbone({'type': name})


@pytest.mark.parametrize(
    ('backbone', 'message'),
    [
        ({**TSM, 'temporal_pool': True}, 'strides in time.* set temporal_pool=False'),
        ({**VIDEO['i3d'], 'conv1_stride_t': 2}, 'set conv1_stride_t=1'),
        ({**VIDEO['csn'], 'temporal_strides': (1, 2, 2, 2)}, r'temporal_strides=\(1, 1, 1, 1\)'),
        ({'type': 'ResNetTSM'}, "missing .* 'depth'"),
        ({'type': 'timm.test_resnet', 'depth': 18}, '_delete_=True'),
        ({'type': 'timm.resnet19'}, 'timm has no model "resnet19"'),
        ({'type': 'timm.resnet18.best', 'pretrained': True}, r'It has: .*resnet18\.a1_in1k'),
    ],
)
def test_a_mistake_names_its_remedy(backbone, message):
    with pytest.raises(InputError, match=message):
        build_frame_backbone(backbone)


def test_tsm_starts_from_2d_weights_or_a_recognizers_and_from_no_others(tmp_path, capsys):
    def started(state, **options):
        torch.save(state, tmp_path / 'start.pth')
        ours = build_frame_backbone({**TSM, 'pretrained': str(tmp_path / 'start.pth'), **options})
        ours.init_weights()
        return ours.network.state_dict()

    imagenet = torchvision.models.resnet18().state_dict()
    state = started(imagenet)
    assert torch.equal(state['layer2.1.conv1.conv.net.weight'], imagenet['layer2.1.conv1.weight'])
    assert 'wrapped_name' not in capsys.readouterr().out
    kinetics = {'state_dict': {f'backbone.{key}': value for key, value in state.items()}}
    torch.testing.assert_close(started(kinetics, pretrained2d=False), state)
    with pytest.raises(InputError, match='pretrained2d=False'):
        started(kinetics)


@pytest.mark.parametrize(
    ('name', 'options', 'stages'),
    [
        ('test_resnet', {}, 4),
        ('test_efficientnet', {}, 4),
        ('test_convnext', {}, 4),
        ('swin_tiny_patch4_window7_224', {'img_size': 64, 'embed_dim': 24, 'depths': (1,) * 4}, 4),
        ('test_vit', {'img_size': 64}, 1),
    ],
)
@torch.no_grad()
def test_timms_models_give_their_own_features_even_when_folded(name, options, stages, tmp_path):
    stock, frames = timm.create_model(name, **options).eval(), torch.randn(3, 3, 64, 64)
    save_file(stock.state_dict(), weights := str(tmp_path / 'model.safetensors'))
    ours = build_frame_backbone({'type': f'timm.{name}', 'pretrained': weights, **options})
    ours.init_weights()
    fold_batch_norms(ours.eval())
    maps, expected = ours(frames, torch.tensor([3])), stock.forward_features(frames)
    if name == 'test_vit':
        maps, expected = maps.flatten(2).transpose(1, 2), expected[:, 1:]
    elif name.startswith('swin'):
        maps = maps.permute(0, 2, 3, 1)
    assert len(ours.stage_channels) == stages
    torch.testing.assert_close(maps, expected, rtol=1e-3, atol=1e-5)


def test_timm_refuses_another_models_weights(tmp_path):
    save_file(timm.create_model('test_resnet').state_dict(), tmp_path / 'other.safetensors')
    ours = build_frame_backbone({**VIT, 'pretrained': str(tmp_path / 'other.safetensors')})
    with pytest.raises(InputError, match="does not hold the weights of timm's test_vit"):
        ours.init_weights()


def test_frozen_stages_of_timm_keep_their_statistics():
    network = build_frame_backbone({'type': 'timm.test_resnet', 'frozen_stages': 1}).train().network
    for name, learns in (('bn1', False), ('layer1.0', False), ('layer2.0', True)):
        layer = network.get_submodule(name)
        assert layer.training == next(layer.parameters()).requires_grad == learns


def test_timms_weights_can_be_downloaded_beforehand():
    config = {'backbone': {'type': 'timm.resnet18', 'pretrained': True}}
    assert list(pretrained_names(config)) == ['hf://timm/resnet18.a1_in1k']


@pytest.mark.parametrize(
    'backbone',
    [
        {'type': 'timm.hf-hub:someone/model'},
        {'type': 'timm.create_model'},
        {'type': 'timm.resnet18', 'checkpoint_path': 'other.pth'},
    ],
)
def test_a_checkpoint_names_only_timms_architectures(backbone):
    with pytest.raises(InputError, match='not a registered component|would open another file'):
        vet_config(backbone, 'best.pth')


def test_without_timm_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, 'timm', None)
    for use in (build_frame_backbone, lambda config: vet_config(config, 'best.pth')):
        with pytest.raises(InputError, match=r'pip install "\.\[timm\]"'):
            use(VIT)
