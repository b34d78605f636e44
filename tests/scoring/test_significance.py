from itertools import product

import numpy as np
import pytest
from scipy import stats

from mmslr.evaluation.significance import compare_systems, wer_interval
from mmslr.evaluation.wer import Counts


def system(errors, lengths):
    return [Counts(int(e), 0, 0, int(n)) for e, n in zip(errors, lengths, strict=True)]


@pytest.fixture
def sentences():
    random = np.random.default_rng(1)
    lengths = random.integers(3, 15, 120)
    return lengths, random.binomial(lengths, 0.25), random.binomial(lengths, 0.22)


def test_the_interval_is_scipys(sentences):
    lengths, errors, _ = sentences
    theirs = stats.bootstrap(
        (errors, lengths),
        lambda errors, lengths, axis: 100 * errors.sum(axis) / lengths.sum(axis),
        paired=True,
        method='percentile',
        random_state=0,
    ).confidence_interval
    assert wer_interval(range(120), system(errors, lengths)) == pytest.approx(theirs, abs=0.15)


def test_copies_of_a_view_add_no_certainty(sentences):
    lengths, *errors = sentences
    first, second = (system(own, lengths) for own in errors)
    sources = list(map(str, range(120)))
    alone = compare_systems(sources, first, second)
    assert compare_systems(7 * sources, 7 * first, 7 * second) == alone
    assert compare_systems(range(840), 7 * first, 7 * second).p_value < alone.p_value / 10


def test_p_is_that_of_every_possible_swap(sentences):
    lengths, first, second = (column[:12] for column in sentences)
    gaps = np.abs(np.array(list(product((-1, 1), repeat=12))) @ (first - second))
    comparison = compare_systems(range(12), system(first, lengths), system(second, lengths))
    assert comparison.p_value == pytest.approx(np.mean(gaps >= gaps[-1]), abs=0.015)
    assert comparison.difference == pytest.approx(100 * (first - second).sum() / lengths.sum())


def test_a_system_does_not_differ_from_itself(sentences):
    same = system(sentences[1], sentences[0])
    assert compare_systems(range(120), same, same) == (0, (0, 0), 1)
