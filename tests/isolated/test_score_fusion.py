import json
import zipfile
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from mmslr.decoding.fusion import Fusion, as_probabilities
from mmslr.evaluation.accuracy import accuracy, true_ranks
from mmslr.evaluation.score_files import Scores, read_scores, write_scores
from tests.isolated.signs import run

# Clips 007 and 7 are both of B. Only the ensemble gets both right.
MEMBERS = {
    'large': ('rgb', 0.4, [[0.5, 0.3, 0.2], [0.1, 0.8, 0.1]]),
    'base': ('rgb', 0.4, [[0.5, 0.4, 0.1], [0.3, 0.3, 0.4]]),
    'small': ('rgb', 0.2, [[0.1, 0.1, 0.8], [0.2, 0.7, 0.1]]),
    'deep': ('depth', 1, [[0.2, 0.8, 0.0], [0.6, 0.4, 0.0]]),
}
# RGB is [0.42, 0.30, 0.28] and [0.20, 0.58, 0.22]; then 0.65 of that and 0.35 of depth.
BY_HAND = [[0.343, 0.475, 0.182], [0.340, 0.517, 0.143]]


def scores(rows, modality='rgb', **changes):
    fields = ['007', '7'], ['A', 'B b', 'C'], np.float32(rows), ['B b'] * 2, {'view': ['L', 'R']}
    return replace(Scores(*fields, 'test', modality), **changes)


@pytest.fixture
def files(tmp_path):
    """Two of them have their rows and columns in another order."""
    for name, (modality, _, rows) in MEMBERS.items():
        member = scores(rows, modality)
        if name in ('base', 'deep'):
            member = member.arranged(['7', '007'], ['C', 'A', 'B b'])
        write_scores(tmp_path / name / 'scores.npz', member)
    return {name: tmp_path / name / 'scores.npz' for name in MEMBERS}


def test_fusion_equals_the_case_worked_by_hand_in_any_order(files, tmp_path, capsys):
    results = set()
    for names in list(permutations(files))[::5]:
        weights = [MEMBERS[name][1] for name in names]
        arguments = '--weights', *weights, '--out', tmp_path / 'out', '--json'
        assert run('ensemble', *(files[name] for name in names), *arguments) == 0
        fused = read_scores(tmp_path / 'out' / 'scores.npz')
        np.testing.assert_allclose(fused.probabilities, BY_HAND, atol=1e-6)
        results.add(fused.probabilities.tobytes())
        metrics = json.loads(capsys.readouterr().out)
        assert (metrics['acc/top1'], metrics['modality/rgb/acc/top1']) == (1, 0.5)
        assert (metrics['member/base/acc/top1'], metrics['member/deep/acc/top1/L']) == (0, 1)
    assert len(results) == 1


def test_the_answer_follows_the_list(files, tmp_path):
    (tmp_path / 'ids.txt').write_bytes(b'\xef\xbb\xbfID\r\n7 \r\n\r\n007')
    arguments = '--answer', tmp_path / 'answer.zip', '--order', tmp_path / 'ids.txt'
    assert run('ensemble', files['base'], *arguments) == 0
    with zipfile.ZipFile(tmp_path / 'answer.zip') as answer:
        assert (answer.namelist(), answer.read('answer.txt')) == (['answer.txt'], b'C\nA\n')


@pytest.mark.parametrize(
    'changes, message',
    [
        ({'ids': ['007', '8']}, 'large/scores has the id "7", and odd does not'),
        ({'ids': ['7', '7']}, 'lists an id twice'),
        ({'glosses': ['A', 'B b', 'D']}, 'has the gloss "C"'),
        ({'references': ['B b', 'A']}, 'The clip "7" is labelled'),
        ({'split': 'dev'}, 'of the split "test"'),
        ({'probabilities': np.float32([[1, 0, 0], [3, -1, -1]])}, '"7" are not probabilities'),
        ({'probabilities': np.float32([[1, 0, 0], [np.nan, 0, 0]])}, 'not probabilities'),
        ({'probabilities': np.float32([[1, 0, 0]])}, 'do not fit 2 ids'),
        ({'probabilities': np.array([[{}] * 3] * 2)}, 'not a score file'),
    ],
)
def test_files_that_do_not_match_are_refused(files, tmp_path, capsys, changes, message):
    write_scores(tmp_path / 'odd.npz', scores(BY_HAND, **changes))
    assert run('ensemble', files['large'], tmp_path / 'odd.npz', '--out', tmp_path / 'out') == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / 'out').exists()


@pytest.mark.parametrize(
    'arguments, message',
    [
        ('--weights 1', '--weights has 1 for 2 files'),
        ('--weights 0 1', 'not all 0'),
        ('--weights 1 nan', 'numbers of 0 or more'),
        ('--modality-weights rgb=1', '"depth" has no weight'),
        ('--modality-weights rgb=1 dept=1', 'No file has the modality "dept"'),
        ('--fit large/scores.npz deep/scores.npz', 'fitted only on dev'),
        ('--answer a.zip', 'go together'),
        ('--answer a.zip --order ids.txt', 'ids.txt, line 2: "07" is not the id'),
        ('--out large', 'is an input'),
        ('large/scores.npz', 'named twice'),
        ('ids.txt', 'not a score file'),
        ('--save a.pth', 'takes one ensemble config'),
    ],
)
def test_mistakes_get_a_message(files, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'ids.txt').write_text('7\n07\n')
    assert run('ensemble', files['large'], files['deep'], *arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_fitted_weights_are_those_of_a_grid_search(files, tmp_path, capsys):
    true = {'large': [0.9, 0.2], 'base': [0.3, 0.6], 'deep': [0.1, 0.1]}
    for name, column in true.items():
        rows = [[1 - p, p, 0] for p in column]
        write_scores(tmp_path / 'dev' / f'{name}.npz', scores(rows, MEMBERS[name][0], split='dev'))
    dev = sorted((tmp_path / 'dev').iterdir())
    assert run('ensemble', *(files[name] for name in true), '--fit', *dev, '--json') == 0
    found = json.loads(capsys.readouterr().out)
    grid = np.linspace(0, 1, 1001)[:, None]
    best = grid[(grid * true['large'] + (1 - grid) * true['base']).prod(axis=1).argmax(), 0]
    assert found['weights']['large'] == pytest.approx(best, abs=0.002)
    assert found['modality_weights']['depth'] < 1e-6


def test_only_the_ratios_of_weights_matter():
    fusion = Fusion.of({'a': 'rgb', 'b': 'rgb', 'c': 'pose'}, {'a': 6, 'b': 2, 'c': 9})
    assert fusion.weights == {'a': 0.75, 'b': 0.25, 'c': 1}
    assert fusion.modality_weights == {'rgb': 0.5, 'pose': 0.5}


def test_softmax_is_applied_once():
    probabilities = np.float32([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])
    np.testing.assert_array_equal(as_probabilities(probabilities[0]), probabilities[0])
    np.testing.assert_allclose(as_probabilities(np.log(probabilities)), [0.4, 0.2, 0.4], atol=1e-6)


def test_accuracy_is_mmaction2s():
    from mmaction.evaluation import mean_class_accuracy, top_k_accuracy

    rng = np.random.default_rng(0)
    table, labels = rng.random((200, 9)), rng.integers(0, 9, 200)
    views = rng.choice(['Front', 'L', 'R'], 200)
    glosses, references = list('ABCDEFGHI'), ['ABCDEFGHI'[label] for label in labels]
    found = accuracy(true_ranks(table, glosses, references), references, {'view': views.tolist()})
    for name, rows in {'': views != '', '/L': views == 'L', '/side': views != 'Front'}.items():
        expected = (
            *top_k_accuracy(table[rows], labels[rows], (1, 5)),
            mean_class_accuracy(table[rows], labels[rows]),
        )
        assert [found[f'acc/{key}{name}'] for key in ('top1', 'top5', 'mean1')] == pytest.approx(
            expected
        )


def test_ties_unknown_glosses_and_unlabelled_clips():
    references = ['A', 'B', 'NEW', '']
    found = accuracy(true_ranks(np.full((4, 2), 0.5), ['A', 'B'], references), references, {})
    assert found == pytest.approx({'acc/top1': 1 / 3, 'acc/top5': 2 / 3, 'acc/mean1': 1 / 3})
