"""What matters on GPUs, as far as CPUs can show it."""

import gc
import weakref

import pytest
import torch
from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from torch import distributed, nn
from torch._dynamo.testing import CompileCounterWithBackend

from mmslr.apis import load_config
from mmslr.engine import CompileHook
from tests.engine import quick
from tests.speed.steps import small_model

# For each step, the frames of each of two ranks.
FRAMES = ((5, 9), (7, 3), (4, 6))


def test_a_gpu_is_seeded_once_an_epoch(corpus, tmp_path, monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.cuda, 'manual_seed_all', seeds.append)
    quick.train(corpus, tmp_path / 'whole')
    whole = [seed for seed in seeds if seed != 0]
    assert len(set(whole)) == len(whole) == 3

    seeds.clear()
    quick.train(corpus, tmp_path / 'resumed', resume=str(tmp_path / 'whole' / 'epoch_1.pth'))
    assert [seed for seed in seeds if seed != 0] == whole[1:]


@HOOKS.register_module()
class CountLivingModels(Hook):
    models, counts = [], []

    def before_train(self, runner):
        self.models.append(weakref.ref(runner.model))
        self.counts.append(sum(model() is not None for model in self.models))


def test_the_finished_teacher_is_freed_before_the_students_workers_fork(corpus, tmp_path):
    hooks = [quick.TEACHER, {'type': 'CountLivingModels'}]
    gc.disable()
    try:
        quick.train(corpus, tmp_path, custom_hooks=hooks, train_cfg__max_epochs=1)
    finally:
        gc.enable()
    assert CountLivingModels.counts == [1, 1]


def pictures(frames):
    generator = torch.Generator().manual_seed(sum(frames))
    return 3 + torch.randn(sum(frames), 3, 24, 24, generator=generator, dtype=torch.float64)


def outcome(backbone, run, x, share):
    backbone.zero_grad()
    (run(x, torch.tensor([len(x)])).square().sum() * share).backward()
    gradients = {name: weights.grad.clone() for name, weights in backbone.named_parameters()}
    return gradients | {name: buffer.clone() for name, buffer in backbone.named_buffers()}


def run_rank(rank, folder):
    distributed.init_process_group('gloo', f'file://{folder}/store', rank=rank, world_size=2)
    torch.compiler.reset()
    model = small_model(tme_stages=1, strides=(2,))
    backbone = model.backbone
    # It takes the mean of the ranks' gradients. On a CPU, it must not see the SyncBN.
    parallel = nn.parallel.DistributedDataParallel(backbone, broadcast_buffers=False)
    nn.SyncBatchNorm.convert_sync_batchnorm(backbone)
    backend = CompileCounterWithBackend('aot_eager')
    CompileHook(['cpu'], backend=backend, fullgraph=True).compile(model)
    steps = [outcome(backbone, parallel, pictures(n).split(n)[rank].clone(), 1) for n in FRAMES]
    torch.save((backend.frame_count, steps), folder / f'{rank}.pth')


def test_sync_bn_compiles_once_and_equals_one_large_batch(tmp_path):
    torch.multiprocessing.start_processes(run_rank, (tmp_path,), 2, start_method='fork')
    backbone = small_model(tme_stages=1, strides=(2,)).backbone
    expected = [outcome(backbone, backbone, pictures(frames), 0.5) for frames in FRAMES]
    for rank in range(2):
        graphs, steps = torch.load(tmp_path / f'{rank}.pth')
        assert graphs == 1
        torch.testing.assert_close(steps, expected)


@pytest.mark.parametrize('modality', ['rgb', 'depth'])
def test_the_swin_recipes_have_their_authors_global_batches(modality):
    for size, batch in (('small', 64), ('base', 32), ('large', 16)):
        cfg = load_config(f'isolated/swin_{size}_{modality}_mm_wlauslan')
        assert cfg.auto_scale_lr.base_batch_size == batch
