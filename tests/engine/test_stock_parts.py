"""MMEngine's hooks, loops, schedulers and back ends work, or are refused before the first step."""

import sys

import pytest
import torch
from mmaction.registry import RUNNERS, VISBACKENDS
from mmengine.visualization import BaseVisBackend
from torch.optim.optimizer import register_optimizer_step_post_hook

from mmslr.apis import evaluate_model, load_config, train_model
from mmslr.checkpoints import read_checkpoint, restore_model
from mmslr.engine.metrics import WERMetric
from mmslr.safety import InputError
from tests.engine import quick
from tests.tiny import read_json

BY_ITERATION = {
    'train_cfg': {'_delete_': True, 'by_epoch': False, 'max_iters': 3, 'val_interval': 1},
}
PLATEAU = {'type': 'ReduceOnPlateauLR', 'monitor': 'wer', 'patience': 0}
EARLY_STOPPING = {'type': 'EarlyStoppingHook', 'monitor': 'wer', 'rule': 'less'}
WORKING = {
    'checkpoint': {'default_hooks__checkpoint': {'type': 'CheckpointHook', 'save_best': 'auto'}},
    'ema': {'custom_hooks': [{'type': 'EMAHook', 'momentum': 0.3}]},
    'ema and ssd': {'custom_hooks': [quick.TEACHER, {'type': 'EMAHook', 'momentum': 0.3}]},
    'accumulation': {'optim_wrapper__accumulative_counts': 2},
    'one cycle': {'param_scheduler': [{'type': 'OneCycleLR', 'eta_max': 0.01, 'by_epoch': False}]},
    'plateau': {'param_scheduler': [PLATEAU]},
    'iterations': BY_ITERATION,
    'plateau by iterations': {**BY_ITERATION, 'param_scheduler': [{**PLATEAU, 'end': 9}]},
    'short epochs': {'train_dataloader__num_batch_per_epoch': 2},
    'small hooks': {'custom_hooks': [{'type': 'EmptyCacheHook'}, {'type': 'ProgressBarHook'}]},
    'early stopping': {'custom_hooks': [EARLY_STOPPING]},
    'profiler': {'custom_hooks': [{'type': 'ProfilerHook', 'by_epoch': False}]},
}


@pytest.mark.parametrize('name', WORKING)
def test_it_trains_tests_and_resumes_bit_for_bit(name, corpus, tmp_path):
    cfg = quick.config(corpus, tmp_path / 'whole', **WORKING[name])
    best = train_model(cfg)
    history = read_json(best.with_name('run.json'))['history']
    assert evaluate_model(cfg, best)['wer'] == min(entry['wer'] for entry in history)

    first, _, last = sorted(best.parent.glob('*_?.pth'))
    quick.train(corpus, tmp_path / 'resumed', resume=str(first), **WORKING[name])
    quick.assert_same_weights(last, tmp_path / 'resumed' / last.name)


@pytest.mark.parametrize(
    ('named', 'change'),
    [
        ('out_dir', {'default_hooks__checkpoint': {'type': 'CheckpointHook', 'out_dir': 'x'}}),
        ('by_epoch', {'default_hooks__checkpoint': {'type': 'CheckpointHook', 'by_epoch': False}}),
        ('no best.pth', {'default_hooks__checkpoint': None, 'custom_hooks': [quick.TEACHER]}),
        ('CheckpointHook', {'custom_hooks': [{'type': 'CheckpointHook', 'interval': 1}]}),
        ('EarlyStoppingHook', {'custom_hooks': [{'type': 'EarlyStoppingHook', 'monitor': 'wer'}]}),
        ('EMAHook', {'custom_hooks': [{'type': 'EMAHook', 'begin_epoch': 9}]}),
        ('NaiveVisualizationHook', {'custom_hooks': [{'type': 'NaiveVisualizationHook'}]}),
        ('VisualizationHook', {'custom_hooks': [{'type': 'VisualizationHook', 'enable': True}]}),
        ('AccMetric', {'val_evaluator': {'_delete_': True, 'type': 'AccMetric'}}),
        ('InfiniteSampler', {'train_dataloader__sampler__type': 'InfiniteSampler'}),
        ('StepLR', {**BY_ITERATION, 'param_scheduler': [{'type': 'StepLR', 'step_size': 1}]}),
        ('an `end`', {**BY_ITERATION, 'param_scheduler': [PLATEAU]}),
        ('default_collate', {'val_dataloader__collate_fn': {'type': 'default_collate'}}),
        ('efficient_conv_bn_eval', {'efficient_conv_bn_eval': 'backbone'}),
        ('ZeroRedundancy', {'optim_wrapper__optimizer__type': 'ZeroRedundancyOptimizer'}),
        ('ApexOptimWrapper', {'optim_wrapper__type': 'ApexOptimWrapper'}),
        ('TensorboardVis', {'visualizer__vis_backends': [{'type': 'TensorboardVisBackend'}]}),
        ('WandbVisBackend', {'visualizer__vis_backends': [{'type': 'WandbVisBackend'}]}),
    ],
)
def test_it_is_refused_by_name_before_the_first_step(named, change, corpus, tmp_path, monkeypatch):
    for library in ('torch.utils.tensorboard', 'wandb'):
        monkeypatch.setitem(sys.modules, library, None)
    steps = []
    counting = register_optimizer_step_post_hook(lambda *_: steps.append(1))
    with counting, pytest.raises(InputError, match=named):
        quick.train(corpus, tmp_path, **change)
    assert not steps


def test_mmaction2s_metrics_score_isolated_signs(corpus, tmp_path):
    cfg = load_config('small/isolated_pose', {'work_dir': str(tmp_path), 'train_cfg.max_epochs': 1})
    cfg.val_evaluator = cfg.test_evaluator = [{'type': 'AccMetric'}, {'type': 'ConfusionMatrix'}]
    cfg.custom_hooks = [{'type': 'ProgressBarHook'}]
    metrics = evaluate_model(cfg, train_model(cfg, corpus), corpus)
    matrix = torch.tensor(read_json(tmp_path / 'metrics.json')['confusion_matrix/result'])
    assert matrix.sum() == 3 and matrix.trace() / 3 == pytest.approx(metrics['acc/top1'])


def score_as(monkeypatch, *wers):
    scores = iter(wers)
    monkeypatch.setattr(WERMetric, 'compute_metrics', lambda *_: {'wer': next(scores)})


def test_the_stock_checkpoint_hook_keeps_its_own_defaults(corpus, tmp_path, monkeypatch):
    score_as(monkeypatch, 50.0, 20.0, 30.0)
    hook = {'_delete_': True, 'type': 'CheckpointHook', 'interval': 2}
    best = read_checkpoint(quick.train(corpus, tmp_path, default_hooks__checkpoint=hook))
    assert best.meta['epoch'] == 2 and restore_model(best).vocabulary.glosses == ('A', 'B', 'C')
    assert {file.stem for file in tmp_path.glob('*.pth')} == {'best', 'epoch_2', 'epoch_3'}


def test_a_run_may_save_nothing(corpus, tmp_path):
    steps = []
    with register_optimizer_step_post_hook(lambda *_: steps.append(1)):
        assert quick.train(corpus, tmp_path, default_hooks__checkpoint=None) is None
    assert len(steps) == 9 and not list(tmp_path.glob('*.pth'))
    assert 'saves no best.pth' in next(tmp_path.rglob('*.log')).read_text('utf-8')


def test_a_plateau_counts_the_validations_of_an_iteration_based_loop(corpus, tmp_path, monkeypatch):
    score_as(monkeypatch, 10.0, 20.0, 30.0)
    cfg = quick.config(corpus, tmp_path, **WORKING['plateau by iterations'])
    runner = RUNNERS.build(cfg)
    runner.train()
    assert runner.optim_wrapper.get_lr()['lr'] == pytest.approx(
        [cfg.optim_wrapper.optimizer.lr / 100]
    )


def test_a_checkpoint_holds_the_averaged_weights(corpus, tmp_path):
    runner = RUNNERS.build(quick.config(corpus, tmp_path, **WORKING['ema']))
    weight, seen = runner.recognizer.head.classifier.weight, []
    with register_optimizer_step_post_hook(lambda *_: seen.append(weight.detach().clone())):
        runner.train()
    average = seen[0]
    for weights in seen[1:]:
        average = 0.7 * average + 0.3 * weights
    saved = read_checkpoint(tmp_path / 'epoch_3.pth').state_dict['head.classifier.weight']
    torch.testing.assert_close(saved, average)


def test_early_stopping_keeps_its_patience_through_a_resume(corpus, tmp_path, monkeypatch):
    hook = {**EARLY_STOPPING, 'patience': 2}
    score_as(monkeypatch, 10.0, 20.0, 30.0)
    for epochs in (2, 9, 9):
        options = {'custom_hooks': [hook], 'train_cfg__max_epochs': epochs}
        quick.train(corpus, tmp_path, resume='latest', **options)
    assert [entry['epoch'] for entry in read_json(tmp_path / 'run.json')['history']] == [1, 2, 3]


def test_the_workers_of_an_iteration_based_loop_bring_twins(student_run, corpus, tmp_path):
    hook = {**quick.TEACHER, 'teacher': str(student_run / 'teacher' / 'best.pth')}
    options = {'custom_hooks': [hook], 'train_dataloader__num_workers': 1, **BY_ITERATION}
    runner = RUNNERS.build(quick.config(corpus, tmp_path, **options))
    runner.train()
    assert runner.message_hub.get_scalar('train/loss_ssd').max() > 0


@VISBACKENDS.register_module()
class OneOpenRun(BaseVisBackend):
    """Like Weights & Biases: a process has one run, and whoever closes ends it."""

    runs = []
    is_open = False
    experiment = None

    def _init_env(self):
        pass

    def add_config(self, config, **_):
        OneOpenRun.is_open = True
        self.runs.append(set())

    def add_scalars(self, scalars, *_, **__):
        assert OneOpenRun.is_open
        self.runs[-1].update(scalars)

    def close(self):
        OneOpenRun.is_open = False


def test_teacher_and_student_each_get_a_run_of_a_tracking_service(corpus, tmp_path):
    options = {'visualizer__vis_backends': [{'type': 'OneOpenRun'}], 'train_cfg__max_epochs': 1}
    quick.train(corpus, tmp_path, custom_hooks=[quick.TEACHER], **options)
    teacher, student = filter(None, OneOpenRun.runs)
    assert 'wer' in teacher and 'loss_ssd' in student - teacher
