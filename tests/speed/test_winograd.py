import copy

import pytest
import torch
from torch import nn

from mmslr.models.backbones import FrameResNet, winograd
from mmslr.models.backbones.winograd import WinogradConv2d, use_winograd
from mmslr.models.folding import fold_batch_norms


@pytest.fixture
def calls(monkeypatch):
    """Grows with each matrix product of the fast path."""
    made, write = [], winograd._write_product
    monkeypatch.setattr(winograd, '_write_product', lambda *args: made.append(write(*args)))
    return made


def assert_near(found, exact, tolerance=2e-5):
    assert (found - exact).abs().max() <= tolerance * exact.abs().max()


@pytest.mark.parametrize('memory_format', [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize(
    'shape, out_channels', [((1, 64, 4, 4), 64), ((3, 128, 7, 7), 64), ((5, 64, 30, 27), 128)]
)
def test_output_and_gradients_are_those_of_a_float64_convolution(
    shape, out_channels, memory_format, calls
):
    torch.manual_seed(0)
    conv = nn.Conv2d(shape[1], out_channels, 3, padding=1).to(memory_format=memory_format)
    x = torch.randn(shape).to(memory_format=memory_format)
    gradient = torch.randn(shape[0], out_channels, *shape[2:])
    results = []
    for layer, dtype in ((WinogradConv2d(conv), torch.float), (copy.deepcopy(conv), torch.double)):
        inputs = x.to(dtype).requires_grad_()
        output = layer.to(dtype)(inputs)
        wanted = inputs, layer.weight, layer.bias
        results.append([output, *torch.autograd.grad(output, wanted, gradient.to(dtype))])
    assert calls
    for found, exact in zip(*results, strict=True):
        assert_near(found, exact)


def test_a_resnet_gives_the_features_and_gradients_of_its_direct_path(calls, monkeypatch):
    torch.manual_seed(0)
    resnet, x = FrameResNet(depth=10, strides=(1, 2)), torch.randn(3, 3, 32, 32)

    def run():
        output = resnet(x, torch.tensor([3]))
        return [output, *torch.autograd.grad(output.square().sum(), list(resnet.parameters()))]

    fast, made = run(), len(calls)
    monkeypatch.setattr(winograd, '_MAX_THREADS', 0)
    for found, exact in zip(fast, run(), strict=True):
        assert_near(found, exact, 1e-4)
    assert len(calls) == made > 0


def test_it_can_be_switched_off(calls, monkeypatch):
    x = torch.randn(1, 3, 32, 32)
    for value, is_used in (('0', False), ('1', True)):
        monkeypatch.setenv('MMSLR_WINOGRAD', value)
        FrameResNet(depth=10, strides=(1,))(x, None)
        assert bool(calls) == is_used


def test_folded_batch_norms_keep_the_fast_path(calls):
    torch.manual_seed(0)
    resnet, x = FrameResNet(depth=10, strides=(1,)), torch.randn(2, 3, 32, 32)
    resnet(x, None)
    exact = copy.deepcopy(resnet).eval().double()(x.double(), None)
    fold_batch_norms(resnet.eval())
    calls.clear()
    with torch.inference_mode():
        assert_near(resnet.requires_grad_(False)(x, None), exact)
    assert calls and not any(isinstance(part, nn.BatchNorm2d) for part in resnet.modules())


def test_a_frozen_kernel_follows_newly_loaded_weights():
    layer = WinogradConv2d(nn.Conv2d(64, 64, 3, padding=1)).requires_grad_(False)
    other, x = nn.Conv2d(64, 64, 3, padding=1), torch.randn(1, 64, 8, 8)
    layer(x)
    layer.load_state_dict(other.state_dict())
    assert_near(layer(x), other(x))


@pytest.mark.parametrize(
    'options',
    [{'stride': 2}, {'padding': 0}, {'dilation': 2}, {'groups': 2}, {'padding_mode': 'reflect'}],
)
def test_other_convolutions_are_left_alone(options):
    network = nn.Sequential(nn.Conv2d(64, 64, 3, **{'padding': 1, **options}))
    use_winograd(network)
    assert type(network[0]) is nn.Conv2d


@pytest.mark.filterwarnings('ignore:.*torch.jit.trace')
def test_a_traced_graph_holds_an_ordinary_convolution():
    conv, x = nn.Conv2d(64, 64, 3, padding=1), torch.randn(3, 64, 8, 8)
    traced = torch.jit.trace(WinogradConv2d(conv), x[:1], check_trace=False)
    assert torch.equal(traced(x), conv(x))
