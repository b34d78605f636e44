"""The teacher, the student and their work directory."""

import shutil

import pytest
import torch
from mmaction.registry import HOOKS, MODELS, RUNNERS

from mmslr.apis import evaluate_model, load_config, train_model
from mmslr.apis.runs import use_corpus
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.engine import SSDHook
from mmslr.engine.recipes import teacher_config
from mmslr.models.necks import TMENeck
from mmslr.safety import InputError
from mmslr.structures import DataSpec
from tests.engine import quick
from tests.tiny import read_json, shrunk


def config(manifest, folder, teacher=None, **changes):
    changes = {
        'randomness__seed': 0,
        'custom_hooks__0__teacher': teacher and str(teacher),
    } | changes
    cfg = load_config('canonslr_custom', shrunk(work_dir=str(folder), **changes))
    use_corpus(cfg, manifest)
    return cfg


def weights(path):
    return read_checkpoint(path).state_dict


def with_glosses(checkpoint, glosses):
    """The same teacher, with its classes in another order. A new gloss gets a random row."""
    old = checkpoint.state_dict['head.classifier.weight']
    rows = dict(zip(checkpoint.spec.glosses, old[1:], strict=True))
    new = [old[0], *(rows.get(gloss, torch.randn_like(old[0])) for gloss in glosses)]
    checkpoint.state_dict['head.classifier.weight'] = torch.stack(new)
    checkpoint.spec = DataSpec(glosses, checkpoint.spec.fps, None)
    return checkpoint


def test_the_teacher_is_frozen_and_stays_out_of_the_student(tiny_run, tiny_manifest, tmp_path):
    teacher = tiny_run / 'teacher' / 'best.pth'
    runner = RUNNERS.build(config(tiny_manifest, tmp_path, teacher))
    before = runner.recognizer.state_dict().keys()
    runner.train()
    (hook,) = (hook for hook in runner.hooks if isinstance(hook, SSDHook))
    assert runner.message_hub.get_scalar('train/loss_ssd').max() > 0
    torch.testing.assert_close(hook.teacher_model.state_dict(), weights(teacher), rtol=0, atol=0)
    assert weights(tmp_path / 'best.pth').keys() == before
    assert not (tmp_path / 'teacher').exists()


def test_teacher_logits_are_mapped_by_gloss_name(tiny_run, tiny_manifest, tmp_path):
    teacher = read_checkpoint(tiny_run / 'teacher' / 'best.pth')
    write_checkpoint(tmp_path / 'other.pth', with_glosses(teacher, ('RED', 'X', 'BLUE', 'GREEN')))
    best = train_model(config(tiny_manifest, tmp_path / 'run', tmp_path / 'other.pth'))
    torch.testing.assert_close(weights(best), weights(tiny_run / 'best.pth'), rtol=0, atol=2e-3)
    classifiers = [
        weights(path)['head.classifier.weight'] for path in (best, tiny_run / 'best.pth')
    ]
    torch.testing.assert_close(*classifiers, rtol=0, atol=1e-5)


def test_a_teacher_that_lacks_a_gloss_is_refused(tiny_run, tiny_manifest, tmp_path):
    teacher = read_checkpoint(tiny_run / 'teacher' / 'best.pth')
    write_checkpoint(tmp_path / 'other.pth', with_glosses(teacher, ('RED', 'GREEN')))
    with pytest.raises(InputError, match='lacks 1 glosses.*BLUE'):
        train_model(config(tiny_manifest, tmp_path / 'run', tmp_path / 'other.pth'))


def test_starting_again_keeps_the_old_student_and_reuses_the_teacher(
    tiny_run, tiny_manifest, tmp_path, capsys
):
    folder = shutil.copytree(tiny_run, tmp_path / 'moved')
    corpus = shutil.copytree(tiny_manifest.parent, tmp_path / 'corpus')
    best = train_model(config(corpus / 'manifest.csv', folder))
    (previous,) = folder.glob('previous_*')
    log = capsys.readouterr().err
    assert str(previous) in log and 'Reusing the finished run' in log
    assert (previous / 'best.pth').read_bytes() == (tiny_run / 'best.pth').read_bytes()
    torch.testing.assert_close(weights(best), weights(previous / 'best.pth'), rtol=0, atol=0)


def test_a_teacher_of_other_data_is_noticed(tiny_run, tiny_manifest, tmp_path):
    folder = shutil.copytree(tiny_run, tmp_path / 'run')
    manifest = shutil.copytree(tiny_manifest.parent, tmp_path / 'corpus') / 'manifest.csv'
    manifest.write_text(manifest.read_text().replace('RED RED', 'RED GREEN'))
    with pytest.raises(
        InputError, match='teacher .* was trained with another config or other data'
    ):
        train_model(config(manifest, folder, resume='latest'))
    train_model(config(manifest, folder))
    assert len(list(folder.glob('teacher/previous_*/best.pth'))) == 1


def test_testing_best_pth_repeats_the_best_validation(tiny_run, tiny_manifest, tmp_path):
    best = tiny_run / 'best.pth'
    metrics = evaluate_model(load_config(best, {'work_dir': str(tmp_path)}), best, split='dev')
    history = read_json(tiny_run / 'run.json')['history']
    assert metrics['wer'] == min(epoch['wer'] for epoch in history)
    assert {'del', 'ins', 'sub', 'wer/Front', 'wer/R45', 'wer/side'} <= metrics.keys()
    assert read_json(tmp_path / 'metrics.json') == metrics


def test_mixed_precision_trains_teacher_and_student_on_a_cpu(tiny_manifest, tmp_path, tiny_run):
    best = train_model(config(tiny_manifest, tmp_path, optim_wrapper__type='AmpOptimWrapper'))
    for name in ('best.pth', 'teacher/best.pth'):
        mixed, full = (weights(f / name)['backbone.conv1.weight'] for f in (best.parent, tiny_run))
        assert mixed.dtype == torch.float32 and 0 < (mixed - full).abs().max() < 0.01


def test_a_loss_that_is_not_finite_stops_the_run_and_names_the_clips(tiny_manifest, tmp_path):
    # With 32 frames to a step, no sentence has room for two glosses.
    cfg = config(tiny_manifest, tmp_path, model__temporal_conv__pools=(4, 8))
    with pytest.raises(InputError, match=r'not finite .* on the clips train\d_Front'):
        train_model(cfg)
    assert not list(tmp_path.rglob('*.pth'))


@HOOKS.register_module()
class OwnDistillation(SSDHook):
    pass


@MODELS.register_module()
class OwnMotionNeck(TMENeck):
    pass


@pytest.mark.parametrize('hook', ['OwnDistillation', 'mmaction.SSDHook', OwnDistillation])
def test_the_teacher_loses_subclasses_of_ssd_and_tme_too(hook):
    student = load_config('canonslr_custom')
    student.custom_hooks = [{'type': hook, 'anchor': 'R45'}, {'type': 'EMAHook'}]
    student.model.neck = [{'type': 'OwnMotionNeck'}, {'type': 'CorrelationNeck'}]
    teacher = teacher_config(student)
    assert teacher.custom_hooks == [{'type': 'EMAHook'}]
    assert teacher.model.neck == [{'type': 'CorrelationNeck'}]
    assert teacher.train_dataloader.dataset.views == ['R45']


@pytest.mark.parametrize(
    ('changes', 'notices'),
    [
        ({}, 1),
        ({'train_dataloader__dataset__views': ['Front']}, 0),
        ({'custom_hooks': [{'type': 'SSDHook', 'anchor': 'R45'}]}, 0),
    ],
)
def test_side_views_with_no_teacher_get_one_notice(changes, notices, corpus, tmp_path, capsys):
    quick.train(corpus, tmp_path, train_cfg__max_epochs=2, **changes)
    assert capsys.readouterr().err.count('configs/small/canonslr.py') == notices
