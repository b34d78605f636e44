from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest

from mmslr.decoding.search import BeamSearchDecoder, GreedyDecoder


def labelling_probabilities(probabilities):
    steps, classes = probabilities.shape
    totals = Counter()
    for path in product(range(classes), repeat=steps):
        labelling = tuple(k for k, _ in groupby(path) if k)
        totals[labelling] += probabilities[range(steps), path].prod()
    return totals


@pytest.mark.parametrize(('steps', 'classes'), [(1, 3), (3, 4), (5, 3), (7, 2)])
def test_a_wide_beam_finds_what_brute_force_does(steps, classes):
    rng = np.random.default_rng(steps)
    for concentration in [0.3, 1, 5] * 10:
        probabilities = rng.dirichlet([concentration] * classes, steps)
        ((best, _),) = labelling_probabilities(probabilities).most_common(1)
        assert BeamSearchDecoder(width=1000)(np.log(probabilities)) == list(best)


def test_a_beam_sums_paths_where_greedy_takes_one():
    log_probs = np.log([[0.6, 0.4], [0.6, 0.4]])
    assert (GreedyDecoder()(log_probs), BeamSearchDecoder()(log_probs)) == ([], [1])


@pytest.mark.parametrize('search', [GreedyDecoder(), BeamSearchDecoder()])
def test_true_repeats_are_kept_and_held_glosses_are_merged(search):
    path = [0, 2, 2, 0, 2, 1, 1, 0]
    assert search(np.log(np.eye(3)[path] * 0.97 + 0.01)) == [2, 2, 1]


def test_a_long_clip_does_not_underflow():
    log_probs = np.log(np.eye(3)[[1, 2] * 2000] + 1e-5).astype(np.float32) - 5
    assert BeamSearchDecoder()(log_probs) == [1, 2] * 2000
