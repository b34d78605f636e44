import pytest
import torch
from mmaction.structures import ActionDataSample
from safetensors.torch import save_file
from torchvision.models.swin_transformer import SwinTransformer

import mmslr.plugin  # noqa: F401
from benchmarks import Options, swin
from mmslr.checkpoints import build_model
from mmslr.models.backbones import FusedSwinTransformer3D
from mmslr.models.backbones import swin as fused_swin
from mmslr.safety import InputError
from mmslr.structures import DataSpec

pytestmark = pytest.mark.filterwarnings('ignore:torch.meshgrid')

ARCH = {'embed_dims': 8, 'depths': [2, 2], 'num_heads': [2, 4]}
SMALL = {'arch': ARCH, 'window_size': (4, 3, 3), 'patch_size': (1, 2, 2), 'out_indices': (1,)}


def pair(**options):
    """MMAction2's network and the fused one, with the same weights."""
    from mmaction.models.backbones import SwinTransformer3D

    torch.manual_seed(0)
    stock = SwinTransformer3D(**SMALL | options).double()
    for parameter in stock.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    fused = FusedSwinTransformer3D(**SMALL | options).double()
    fused.load_state_dict(stock.state_dict())
    return stock, fused


def outputs_and_gradients(network, clips):
    torch.manual_seed(1)
    clips = clips.clone().requires_grad_()
    outputs = network(clips)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    sum(output.sin().sum() for output in outputs).backward()
    return outputs, clips.grad, {name: p.grad for name, p in network.named_parameters()}


@pytest.mark.parametrize(
    'size, options',
    [
        pytest.param((8, 12, 12), {}, id='whole windows'),
        pytest.param((7, 15, 21), {}, id='padded'),
        pytest.param((2, 4, 18), {}, id='smaller than a window'),
        pytest.param((1, 2, 2), {}, id='one token'),
        pytest.param((6, 14, 8), {'with_cp': True, 'qk_scale': 0.3}, id='checkpointed'),
        pytest.param((6, 8, 8), {'out_indices': (0, 1), 'out_after_downsample': True}, id='stages'),
        pytest.param((6, 8, 8), {'frozen_stages': 1}, id='frozen'),
    ],
)
@pytest.mark.filterwarnings('ignore:torch.utils.checkpoint', 'ignore:None of the inputs')
def test_outputs_and_gradients_are_mmaction2s(size, options, monkeypatch):
    monkeypatch.setattr(fused_swin, '_PIECE_NUMBERS', 2000)
    stock, fused = pair(drop_path_rate=0.3, **options)
    clips = torch.randn(2, 3, *size, dtype=torch.double)
    for training in (True, False):
        stock.train(training)
        fused.train(training)
        torch.testing.assert_close(
            outputs_and_gradients(fused, clips), outputs_and_gradients(stock, clips)
        )
    with torch.no_grad():
        torch.testing.assert_close(fused(clips), stock(clips))


@pytest.mark.cuda
def test_a_gpu_gives_the_same():
    stock, fused = (network.float().cuda() for network in pair(drop_path_rate=0))
    clips = torch.randn(2, 3, 7, 15, 21).cuda()
    results = outputs_and_gradients(fused, clips), outputs_and_gradients(stock, clips)
    torch.testing.assert_close(*results, atol=1e-2, rtol=1e-2)


def test_the_cached_bias_follows_the_weights_and_the_size():
    stock, fused = pair(frozen_stages=1, drop_path_rate=0)
    for size in (8, 8, 10):
        clips = torch.randn(1, 3, 6, size, size, dtype=torch.double)
        for network in (stock, fused):
            for name, parameter in network.named_parameters():
                if 'bias_table' in name:
                    parameter.data.mul_(-2)
        with torch.inference_mode():
            torch.testing.assert_close(fused(clips), stock(clips))
    torch.testing.assert_close(*(outputs_and_gradients(n, clips) for n in (fused, stock)))


def transformers_names(network):
    """The weights of torchvision's Swin, under the names that transformers gives them."""
    parts = {
        'norm1': 'layernorm_before',
        'norm2': 'layernorm_after',
        'attn.proj': 'attention.output.dense',
        'mlp.0': 'intermediate.dense',
        'mlp.3': 'output.dense',
    }
    modules = {
        'embeddings.patch_embeddings.projection': network.features[0][0],
        'embeddings.norm': network.features[0][2],
        'layernorm': network.norm,
    }
    state = {}
    for stage in range(4):
        if stage < 3:
            modules[f'encoder.layers.{stage}.downsample'] = network.features[2 * stage + 2]
        for index, block in enumerate(network.features[2 * stage + 1]):
            at = f'encoder.layers.{stage}.blocks.{index}'
            modules |= {f'{at}.{new}': block.get_submodule(old) for old, new in parts.items()}
            at += '.attention.self'
            state[f'{at}.relative_position_bias_table'] = block.attn.relative_position_bias_table
            for key, value in block.attn.qkv.state_dict().items():
                for name, third in zip(('query', 'key', 'value'), value.chunk(3), strict=True):
                    state[f'{at}.{name}.{key}'] = third
    for name, module in modules.items():
        state |= {f'{name}.{key}': value for key, value in module.state_dict().items()}
    return {f'swin.{key}': value.detach().clone() for key, value in state.items()}


def test_an_inflated_swin_sees_a_still_video_as_the_2d_one_sees_the_picture(tmp_path):
    torch.manual_seed(0)
    flat = SwinTransformer([4, 4], 4, [2] * 4, [1, 2, 2, 4], [2, 2]).eval()
    for parameter in flat.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    save_file(transformers_names(flat), tmp_path / 'model.safetensors')
    arch = {'embed_dims': 4, 'depths': [2] * 4, 'num_heads': [1, 2, 2, 4]}
    options = {'window_size': (2, 2, 2), 'pretrained': str(tmp_path / 'model.safetensors')}
    video = FusedSwinTransformer3D(arch, in_channels=4, **options)
    video.init_weights()
    video.eval()
    picture = torch.randn(1, 4, 64, 64)
    expected = flat.permute(flat.norm(flat.features(picture[:, :3])))
    found = video(picture[:, :, None].repeat(1, 1, 4, 1, 1))
    torch.testing.assert_close(found[:, :, 1], expected, atol=1e-4, rtol=1e-4)

    with pytest.raises(InputError, match='Name a Swin of the same size'):
        FusedSwinTransformer3D(arch | {'embed_dims': 8}, **options).init_weights()


def test_original_2d_weights_are_inflated_as_mmaction2_does(tmp_path):
    from mmaction.models.backbones import SwinTransformer3D

    arch = {'embed_dims': 4, 'depths': [1] * 4, 'num_heads': [1] * 4}
    flat = SwinTransformer3D(arch, patch_size=(1, 4, 4), window_size=(1, 3, 3)).state_dict()
    flat = {key.replace('norm3', 'norm'): value for key, value in flat.items()}
    flat['patch_embed.proj.weight'] = flat['patch_embed.proj.weight'][:, :, 0]
    torch.save({'model': flat}, tmp_path / '2d.pth')
    options = {'window_size': (2, 4, 4), 'pretrained': str(tmp_path / '2d.pth')}
    networks = SwinTransformer3D(arch, **options), FusedSwinTransformer3D(arch, **options)
    for network in networks:
        network.init_weights()
    torch.testing.assert_close(*(network.state_dict() for network in networks))


def recognizer(kind, backbone):
    head = {'type': 'I3DHead', 'in_channels': 16, 'num_classes': None, 'average_clips': 'prob'}
    config = {'type': kind, 'backbone': {'type': backbone, **SMALL}, 'cls_head': head}
    return build_model(config, DataSpec(('A', 'B', 'C'))).eval()


def test_identical_test_clips_are_computed_once():
    stock = recognizer('Recognizer3D', 'SwinTransformer3D')
    fused = recognizer('VSTRecognizer', 'FusedSwinTransformer3D')
    fused.load_state_dict(stock.state_dict())
    clips = torch.randn(3, 3, 2, 4, 4)[torch.tensor([[0, 0, 0, 0], [1, 2, 2, 2]])]
    seen = []
    fused.backbone.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    results = (m.predict(clips, [ActionDataSample(), ActionDataSample()]) for m in (stock, fused))
    torch.testing.assert_close(*([sample.pred_score for sample in r] for r in results))
    assert seen == [3]


def test_mmaction2s_checkpoint_is_a_start_for_the_backbone(tmp_path):
    stock = recognizer('Recognizer3D', 'SwinTransformer3D')
    torch.save({'state_dict': stock.state_dict()}, tmp_path / 'kinetics.pth')
    path = str(tmp_path / 'kinetics.pth')
    fused = FusedSwinTransformer3D(**SMALL, pretrained=path, pretrained2d=False)
    fused.init_weights()
    torch.testing.assert_close(fused.state_dict(), stock.backbone.state_dict())


def test_the_benchmark_runs():
    rows = swin.run(Options(repeats=1, quick=True))
    assert [row['name'] for row in rows] == ['swin', 'swin-everything', 'swin-short-video']
