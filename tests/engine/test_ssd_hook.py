"""What ``SSDHook`` asks of a named teacher, and which clips it teaches."""

from dataclasses import replace

import pytest
import torch
from mmaction.registry import RUNNERS

from mmslr.apis import load_recognizer
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.engine import SSDHook
from mmslr.safety import InputError
from tests.engine import quick


def start(corpus, folder, teacher, **options):
    """A student's runner and hook, ready for their first batch. Clips keep their speed."""
    cfg = quick.config(
        corpus,
        folder,
        custom_hooks=[{**quick.TEACHER, 'teacher': str(teacher), **options}],
        train_dataloader__dataset__pipeline__1__scale_range=(1, 1),
    )
    runner = RUNNERS.build(cfg)
    hook = next(hook for hook in runner.hooks if isinstance(hook, SSDHook))
    hook.before_train(runner)
    return runner, hook


def teacher_at(fps, student_run, folder):
    teacher = read_checkpoint(student_run / 'teacher' / 'best.pth')
    write_checkpoint(folder / 'other.pth', replace(teacher, spec=replace(teacher.spec, fps=fps)))
    return folder / 'other.pth'


@pytest.mark.parametrize('cache_logits', [False, True])
@pytest.mark.parametrize('fps', [12.5, 30])
def test_a_teacher_of_another_rate_is_refused(fps, cache_logits, corpus, student_run, tmp_path):
    teacher = teacher_at(fps, student_run, tmp_path)
    message = f'other.pth: the teacher works at {fps} frames/s and the student at 15.*fps={fps}'
    with pytest.raises(InputError, match=message):
        start(corpus, tmp_path / 'run', teacher, cache_logits=cache_logits)


@pytest.mark.parametrize('fps', [14.985, None])
def test_a_rate_that_is_close_or_unknown_passes(fps, corpus, student_run, tmp_path):
    runner, hook = start(corpus, tmp_path / 'run', teacher_at(fps, student_run, tmp_path))
    assert hook.loss in runner.recognizer.head.losses


def test_the_anchor_view_can_be_taught_too(corpus, student_run, tmp_path):
    teacher = student_run / 'teacher' / 'best.pth'
    runner, hook = start(corpus, tmp_path, teacher, cache_logits=True, teach_anchor=True)
    model, taught = load_recognizer(teacher, 'cpu'), 0
    for batch in runner.train_dataloader:
        hook.before_train_iter(runner, 0, batch)
        for sample in batch['data_samples']:
            front = corpus.with_name(f'{sample.source}_Front.npy')
            expected = model(front, fps=30, keep_features=True).logits
            torch.testing.assert_close(sample.teacher_logits, torch.as_tensor(expected))
            taught += 1
    assert taught == len(quick.SENTENCES) + 1

    with pytest.raises(InputError, match='teach_anchor needs cache_logits=True'):
        SSDHook(teach_anchor=True)
