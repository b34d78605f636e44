import pytest
import torch

from mmslr.models.backbones import resnet as stem
from tests.speed.steps import loss_of, small_model, step


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(stem, '_FRAMES_AT_ONCE', 5)
    monkeypatch.setattr(stem, '_CACHED_PIXELS', 800)


@pytest.mark.parametrize(
    'backbone', [{}, {'frozen_stages': 1}, {'type': 'SENResNet'}], ids=['plain', 'frozen', 'sen']
)
def test_the_loss_gradients_and_statistics_are_unchanged(backbone):
    lean, usual = small_model(True, **backbone), small_model(False, **backbone)
    for lengths in ((11, 8), (9, 4)):
        torch.testing.assert_close(step(lean, lengths), step(usual, lengths), rtol=1e-8, atol=1e-9)
    assert lean.backbone.layer2[0].bn1.num_batches_tracked == 2


def test_the_stem_is_accurate_in_float32():
    found, exact = step(small_model(True).float()), step(small_model())
    torch.testing.assert_close(found, exact, rtol=1e-3, atol=1e-3)


def test_a_stem_with_sync_batch_norm_is_recomputed_whole():
    lean = torch.nn.SyncBatchNorm.convert_sync_batchnorm(small_model(True))
    torch.testing.assert_close(step(lean), step(small_model()))


def test_chunks_leave_evaluation_unchanged():
    backbone, x = small_model().backbone.eval(), torch.randn(12, 3, 20, 20).double()
    exact = torch.nn.functional.max_pool2d(backbone.bn1(backbone.conv1(x)).relu(), 3, 2, 1)
    torch.testing.assert_close(stem.stem(backbone.conv1, backbone.bn1, x), exact)


def test_it_runs_under_mixed_precision():
    with torch.autocast('cpu', torch.bfloat16):
        losses = [loss_of(small_model(with_cp).float()) for with_cp in (True, False)]
    losses[0].backward()
    torch.testing.assert_close(*losses, rtol=0.05, atol=0)


def test_far_less_is_kept_for_the_backward_pass():
    def kept_bytes(model):
        sizes = {}

        def note(tensor):
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            loss_of(model)
        return sum(sizes.values())

    options = {'depth': 18, 'base_channels': 32}
    assert kept_bytes(small_model(True, **options)) < 0.6 * kept_bytes(small_model(**options))
