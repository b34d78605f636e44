from itertools import combinations, pairwise, product

import numpy as np
import pytest

from mmslr.annotation.boundaries import GAP, OFFSET, ONSET, Boundaries


def test_the_search_finds_the_best_of_all_segmentations():
    frames, rng, kinds = 7, np.random.default_rng(0), set()
    for _ in range(20):
        scores = rng.normal(0, 3, (frames, 3))

        def worth(first, stop, is_sign, scores=scores):
            if not is_sign:
                return scores[first:stop, GAP].sum()
            edges = scores[first, ONSET] * (first > 0) + (stop < frames and scores[stop, OFFSET])
            return edges / 2 - 0.5 * (np.log((stop - first) / 12 / 0.45) / 0.5) ** 2

        options = []
        for count in range(frames):
            for cuts in combinations(range(1, frames), count):
                parts = list(pairwise((0, *cuts, frames)))
                for flags in product((False, True), repeat=len(parts)):
                    total = sum(worth(*part, flag) for part, flag in zip(parts, flags, strict=True))
                    signs = [part for part, flag in zip(parts, flags, strict=True) if flag]
                    options.append((total, signs))
        assert Boundaries.untaught().cut(scores) == max(options)[1]
        kinds.add(len(max(options)[1]))
    assert len(kinds) > 1


def corpus(rng, gap, length=(5, 12), count=150):
    """Features that mark each onset, offset and gap, beside a plain rule that is noise."""
    stops = np.cumsum(rng.integers(*length, count) + gap)
    signs = np.column_stack([np.append(0, stops[:-1] + gap), stops])
    features = rng.normal(0, 0.1, (stops[-1], 5))
    features[:, 0] = 1
    features[signs[:, 0], 2] += 1
    features[stops[:-1], 3] += 1
    for stop in stops[:-1]:
        features[stop : stop + gap, 4] += 1
    return features, signs


@pytest.mark.parametrize('gap', [0, 2])
def test_a_corpus_teaches_where_its_boundaries_are_and_whether_signs_touch(gap):
    rng = np.random.default_rng(0)
    features, signs = corpus(rng, gap)
    taught = Boundaries.taught_by(features, signs / 12)
    features, signs = corpus(rng, gap)
    untaught, learned = (
        len(set(model.cut(model.scores(features))) & set(map(tuple, signs))) / len(signs)
        for model in (Boundaries.untaught(), taught)
    )
    assert untaught < 0.2 and learned > 0.9


def test_with_no_evidence_signs_are_as_long_as_the_corpus_has_them():
    features, signs = corpus(np.random.default_rng(0), 0, length=(24, 25))
    silent = np.zeros((48, 3)) + [0, 0, -4]
    assert Boundaries.taught_by(features, signs / 12).cut(silent) == [(0, 24), (24, 48)]


def test_the_regression_is_a_ridge_on_all_that_was_added():
    rng = np.random.default_rng(1)
    parts, rows, targets = [corpus(rng, 0, count=30) for _ in range(2)], [], []
    model = Boundaries.untaught()
    for features, signs in parts:
        model += Boundaries.taught_by(features, signs / 12)
        for frame in range(2, len(features) - 1):
            rows.append(features[frame])
            seconds = min(abs(frame - first) for first in signs[:, 0]) / 12
            targets.append(np.exp(-0.5 * (seconds / 0.07) ** 2) - features[frame, 1])
    rows = np.array(rows)
    centred = rows - rows.mean(axis=0)
    system = np.vstack([centred, np.sqrt(40) * np.eye(5)]), np.append(targets, np.zeros(5))
    expected = 12 * (rows[:, 1] + centred @ np.linalg.lstsq(*system, rcond=None)[0])
    found = model.scores(rows)[:, ONSET]
    np.testing.assert_allclose(found - found.mean(), expected - expected.mean(), atol=1e-6)
