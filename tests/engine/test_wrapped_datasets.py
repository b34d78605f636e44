"""MMEngine's dataset wrappers, and which clips a test scores."""

import copy
from collections import Counter

import pytest
from mmaction.registry import RUNNERS

from mmslr.apis import evaluate_model, load_config, train_model
from mmslr.apis.runs import use_corpus
from mmslr.checkpoints import read_checkpoint
from mmslr.engine.recipes import build_dataset
from mmslr.safety import InputError
from tests.engine import quick


def wrap(loader, kind, **options):
    loader.dataset = {'type': kind, 'dataset': loader.dataset, **options}


def join(loader, *manifests):
    parts = [dict(copy.deepcopy(loader.dataset), manifest=m and str(m)) for m in manifests]
    loader.dataset = {'type': 'ConcatDataset', 'datasets': parts}


@pytest.fixture(scope='module')
def other_corpus(tmp_path_factory):
    return quick.write_corpus(tmp_path_factory.mktemp('other'), ('D B', 'D'), prefix='other_')


@pytest.mark.parametrize('cache_logits', [False, True])
def test_joined_corpora_share_a_vocabulary_and_a_teacher(
    cache_logits, corpus, other_corpus, tmp_path
):
    hook = {**quick.TEACHER, 'cache_logits': cache_logits}
    cfg = quick.config(corpus, tmp_path, custom_hooks=[hook], train_cfg__max_epochs=1)
    cfg.train_dataloader.batch_size = 1
    for loader in (cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader):
        join(loader, corpus, other_corpus)
    runner = RUNNERS.build(cfg)
    runner.train()

    assert runner.spec.glosses == ('A', 'B', 'C', 'D')
    last = runner.train_dataloader.dataset[8]['data_samples']
    assert (last.gt_glosses, last.gt_label.tolist()) == (('D',), [4])
    assert (runner.message_hub.get_scalar('train/loss_ssd').data[0] > 0).sum() == 2
    assert read_checkpoint(tmp_path / 'teacher' / 'best.pth').meta['iter'] == 7
    best = tmp_path / 'best.pth'
    metrics = evaluate_model(load_config(best, {'work_dir': str(tmp_path)}), best)
    assert metrics['reference_glosses'] == 6 + 5


def test_repeats_are_augmented_anew_and_resume_bit_for_bit(corpus, tmp_path):
    cfg = quick.config(corpus, tmp_path / 'whole', train_cfg__max_epochs=2)
    wrap(cfg.train_dataloader, 'RepeatDataset', times=2)
    batches = RUNNERS.build(cfg).train_dataloader
    assert len({clip.sum().item() for batch in batches for clip in batch['inputs']}) == 12

    train_model(cfg)
    cfg.work_dir = str(tmp_path / 'resumed')
    cfg.resume, cfg.load_from = True, str(tmp_path / 'whole' / 'epoch_1.pth')
    train_model(cfg)
    quick.assert_same_weights(*tmp_path.glob('*/epoch_2.pth'))


def test_class_balancing_repeats_the_clips_of_a_rare_gloss(corpus, tmp_path):
    cfg = quick.config(corpus, tmp_path)
    wrap(cfg.train_dataloader, 'ClassBalancedDataset', oversample_thr=0.5)
    dataset = build_dataset(cfg.train_dataloader.dataset)
    counts = Counter(dataset[index]['data_samples'].id for index in range(len(dataset)))
    # C is in a sixth of the clips, and the root of 0.5 × 6 rounds up to 2.
    assert counts.pop('train4_Front') == 2 and set(counts.values()) == {1}


def test_data_names_the_corpus_that_a_wrapper_leaves_open(corpus, other_corpus, tmp_path):
    cfg = quick.config(None, tmp_path)
    join(cfg.train_dataloader, None, other_corpus)
    use_corpus(cfg, corpus)
    named = [part.manifest for part in cfg.train_dataloader.dataset.datasets]
    assert named == [str(corpus), str(other_corpus)]
    with pytest.raises(InputError, match='joins several manifests'):
        use_corpus(cfg, corpus)


def test_what_a_wrapper_cannot_do_is_refused_before_the_first_step(corpus, tmp_path):
    scored_twice = quick.config(corpus, tmp_path)
    wrap(scored_twice.val_dataloader, 'RepeatDataset', times=2)
    balanced = quick.config(corpus, tmp_path)
    balanced.train_dataloader.batch_sampler = {'type': 'BalancedBatchSampler'}
    wrap(balanced.train_dataloader, 'RepeatDataset', times=2)
    for cfg in (scored_twice, balanced):
        with pytest.raises(InputError, match='RepeatDataset'):
            train_model(cfg)
    assert not list(tmp_path.glob('*.pth'))


def test_cached_logits_refuse_an_id_that_names_two_clips(student_run, corpus, tmp_path):
    hook = {**quick.TEACHER, 'cache_logits': True, 'teacher': str(student_run / 'best.pth')}
    cfg = quick.config(corpus, tmp_path, custom_hooks=[hook])
    join(cfg.train_dataloader, corpus, quick.write_corpus(tmp_path / 'namesakes'))
    with pytest.raises(InputError, match='"train0_Front", and cached logits go by id'):
        train_model(cfg)


@pytest.mark.parametrize(
    ('names_data', 'views', 'scored'),
    [
        (True, None, {'Front', 'R45'}),
        (True, ['Front'], {'Front'}),
        (False, None, {'Front'}),
        (False, ['R45'], {'R45'}),
    ],
)
def test_a_teacher_is_scored_on_the_clips_that_the_user_names(
    names_data, views, scored, student_run, corpus, tmp_path, capsys
):
    teacher = student_run / 'teacher' / 'best.pth'
    cfg = load_config(teacher, {'work_dir': str(tmp_path)})
    if views:
        cfg.test_dataloader.dataset.views = views
    metrics = evaluate_model(cfg, teacher, corpus if names_data else None)
    assert {view for view in ('Front', 'R45') if f'wer/{view}' in metrics} == scored
    assert ('of the 3 clips' in capsys.readouterr().err) == (len(scored) == 1)


def test_a_stored_default_rate_is_named_when_it_meets_another_corpus(
    corpus, other_corpus, tmp_path, capsys
):
    options = {'test_dataloader__dataset__default_fps': 12, 'train_cfg__max_epochs': 1}
    best = quick.train(corpus, tmp_path, **options)
    for manifest, fps, is_named in (
        (corpus, None, 0),
        (other_corpus, 9, 0),
        (other_corpus, None, 1),
    ):
        use_corpus(load_config(best), manifest, fps=fps)
        assert capsys.readouterr().err.count('with --fps 12') == is_named
