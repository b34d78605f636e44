"""Training and testing on a corpus with no dev split."""

import numpy as np
import pytest

from mmslr.apis import evaluate_model, language_models, load_config
from mmslr.cli.main import main
from mmslr.datasets import ContinuousSignDataset
from mmslr.evaluation.predictions import read_predictions
from mmslr.safety import InputError
from tests.engine import quick
from tests.tiny import read_json, write_rows

NO_VALIDATION = dict.fromkeys(('val_cfg', 'val_dataloader', 'val_evaluator'))


def write_sheet(folder, sentences, signers=None, frames=16):
    """Each sentence from the front and from the side."""
    folder.mkdir(exist_ok=True)
    rows = []
    for number, gloss in enumerate(sentences):
        for view in ('Front', 'R45'):
            name = f'{number}_{view}.npy'
            np.save(folder / name, np.random.default_rng(number).random((frames, 3, 2)))
            rows.append([name, 'points:xy', 30, gloss, view, number, signers and signers[number]])
    return write_rows(folder / 'sheet.csv', 'pose layout fps gloss view source signer', rows)


@pytest.fixture
def sheet(tmp_path):
    return write_sheet(tmp_path / 'corpus', ['A B', 'B A'] * 3, 'aabbcc')


@pytest.fixture
def read(monkeypatch):
    """The ids that were loaded, for ``train`` and to ``score``."""
    ids, prepare = {'train': set(), 'score': set()}, ContinuousSignDataset.prepare_data

    def noting(dataset, index):
        ids['score' if dataset.test_mode else 'train'].add(dataset.clips[index].id)
        return prepare(dataset, index)

    monkeypatch.setattr(ContinuousSignDataset, 'prepare_data', noting)
    return ids


def scored_by_a_test(best, data=None, split=None):
    folder = best.parent / 'test'
    evaluate_model(load_config(best, {'work_dir': str(folder)}), best, data, split)
    return {transcript.id for transcript in read_predictions(folder)[0]}


def test_teacher_student_check_test_and_score_all_mean_one_signer(sheet, tmp_path, read, capsys):
    best = quick.train(sheet, tmp_path, custom_hooks=[quick.TEACHER], train_cfg__max_epochs=1)
    dev = set(read['score'])
    assert len(dev) == 4 and len(read['train']) == 8 and not dev & read['train']
    (signer,) = {'aabbcc'[int(name[0])] for name in dev}
    announced = f'4 clips by the signer {signer}.'
    assert announced in capsys.readouterr().err
    assert main(['check', str(sheet), '--workers', '1']) == 0
    assert announced in capsys.readouterr().out

    assert scored_by_a_test(best) == scored_by_a_test(best, sheet, 'dev') == dev
    wer = read_json(tmp_path / 'run.json')['history'][-1]['wer']
    assert read_json(tmp_path / 'test/metrics.json')['wer'] == wer
    for flags in ([], ['--split', 'dev']):
        assert main(['score', str(sheet), str(tmp_path / 'test'), *flags]) == 0
        assert f'WER {wer:.2f}%' in capsys.readouterr().out
    assert main(['recognize', str(best), str(sheet), '--split', 'dev']) == 0
    assert {line.split('\t')[0] for line in capsys.readouterr().out.splitlines()} == dev
    with pytest.raises(InputError, match='the split "test" is empty'):
        scored_by_a_test(best, sheet, 'test')


def test_a_corpus_that_grows_keeps_its_dev_split_on_resuming_and_in_a_test(tmp_path, read):
    sheet = write_sheet(tmp_path / 'corpus', ['A B'] * 3)
    quick.train(sheet, tmp_path, train_cfg__max_epochs=1)
    dev = set(read['score'])
    write_sheet(tmp_path / 'corpus', ['A B'] * 12)
    best = quick.train(sheet, tmp_path, train_cfg__max_epochs=2, resume='latest')
    assert read['score'] == dev == scored_by_a_test(best, sheet)
    assert len(read['train']) == 22 and not dev & read['train']


def test_another_corpus_with_the_same_names_is_scored_whole(sheet, tmp_path, capsys):
    best = quick.train(sheet, tmp_path, train_cfg__max_epochs=1)
    other = write_sheet(tmp_path / 'other', ['A B'] * 6, frames=18)
    assert len(scored_by_a_test(best, other)) == 12
    assert 'has no splits, so all its 12 clips' in capsys.readouterr().err


def test_a_language_model_counts_no_held_out_sentence(tmp_path, read, monkeypatch):
    sentences, counted = ['A B', 'B A', 'A A B', 'B B A'], []
    sheet = write_sheet(tmp_path / 'corpus', sentences)
    best = quick.train(sheet, tmp_path, train_cfg__max_epochs=1)
    (held_out,) = {int(name[0]) for name in read['score']}
    count = language_models.count_ngram
    monkeypatch.setattr(
        language_models, 'count_ngram', lambda *given: counted.extend(given[0]) or count(*given)
    )
    assert main(['lm', str(best), '--data', str(sheet), '--weight', '1', '--bonus', '0']) == 0
    assert set(sentences) - set(map(' '.join, counted)) == {sentences[held_out]}
    assert {int(name[0]) for name in read['score']} == {held_out}


def test_with_no_validation_every_clip_trains_and_none_passes_for_dev(sheet, tmp_path, read):
    best = quick.train(sheet, tmp_path, train_cfg__max_epochs=1, **NO_VALIDATION)
    assert len(read['train']) == 12
    with pytest.raises(InputError, match='held none of its clips out'):
        scored_by_a_test(best, sheet, 'dev')
    assert main(['recognize', str(best), str(sheet), '--split', 'dev']) == 2
    quick.train(sheet, tmp_path, train_cfg__max_epochs=2, resume='latest')
    assert not read['score']


def test_where_nothing_can_be_spared_both_check_and_train_go_on(tmp_path, read, capsys):
    sheet = write_sheet(tmp_path / 'corpus', ['A B', 'B C'])
    assert quick.train(sheet, tmp_path, train_cfg__max_epochs=1).is_file()
    assert len(read['train']) == 4 and not read['score']
    assert main(['check', str(sheet), '--workers', '1']) == 0
    assert all('Training is not scored' in text for text in capsys.readouterr())


@pytest.mark.parametrize(
    ('gloss', 'message'), [('', 'no clip of the dev split has a gloss'), ('C', 'allow_unknown')]
)
def test_check_warns_of_what_only_some_configs_train_on(sheet, tmp_path, capsys, gloss, message):
    cells = [('A', 'train'), ('B', 'train'), (gloss, 'dev')]
    rows = [[f'{n}_Front.npy', 'points:xy', *own] for n, own in enumerate(cells)]
    write_rows(sheet, 'pose layout gloss split', rows)
    assert main(['check', str(sheet), '--isolated', '--workers', '1']) == 0
    assert main(['train', 'isolated_pose', f'--data={sheet}', f'--work-dir={tmp_path}']) == 2
    assert all(message in text for text in capsys.readouterr())
