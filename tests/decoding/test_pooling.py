"""Several opinions of one utterance, and the passages of a long recording."""

import math

import numpy as np
import pytest

from mmslr.decoding.alignment import PieceSearch, decode_stream
from mmslr.decoding.language_model import LanguageModel, NGram, count_grams
from mmslr.decoding.pooling import Opinion, camera_weights, pool, pool_recordings
from mmslr.decoding.search import BeamSearchDecoder, GreedyDecoder
from mmslr.structures import Vocabulary
from tests.decoding.test_labellings import labelling_probabilities

ABC = Vocabulary('ABC')
# The blank, A, B and C. "?" is any gloss, and "b" is B only just.
STEPS = {
    '.': [1, 0, 0, 0],
    'A': [0, 1, 0, 0],
    'B': [0, 0, 1, 0],
    'C': [0, 0, 0, 1],
    '?': [0, 1 / 3, 1 / 3, 1 / 3],
    'b': [0, 0.4, 0.6, 0],
}
PAUSE = '.' * 20


def posteriors(script):
    return np.log(np.array([STEPS[letter] for letter in script]).clip(1e-9))


def decoder_of(*sentences, order=2):
    decoder = BeamSearchDecoder()
    counts = count_grams([ABC.encode(sentence) for sentence in sentences], order)
    decoder.language_model = LanguageModel(NGram(counts, 4), 1, 0)
    return decoder


def spelled(classes):
    return ''.join(ABC.decode(classes))


def read(script, search, steps=256):
    return spelled(spike.label for spike in decode_stream([posteriors(script)], search, steps))


def test_pooling_ranks_and_scores_as_brute_force_does():
    rng, backwards = np.random.default_rng(0), Vocabulary('CBA')
    with_model, plain = decoder_of('AB', 'CAB'), BeamSearchDecoder(999)
    with_model.width = 999
    for _ in range(5):
        one, other = rng.dirichlet([2] * 4, 3), rng.dirichlet([2] * 4, 4)
        exact = labelling_probabilities(other)
        expected = {
            labels: 0.75 * (math.log(probability) + with_model.language_model.score(labels))
            + 0.25 * math.log(exact[tuple(4 - label for label in labels)])
            + 1.5 * (1 - 0.75**2 - 0.25**2) * len(labels)
            for labels, probability in labelling_probabilities(one).items()
        }
        ranked = pool(
            [Opinion(np.log(one), with_model, ABC, 3), Opinion(np.log(other), plain, backwards)]
        )
        assert {tuple(classes): score for classes, score in ranked} == pytest.approx(expected)
        assert [score for _, score in ranked] == pytest.approx(sorted(expected.values())[::-1])


def test_the_sure_opinion_wins_though_the_spikes_do_not_align():
    unsure = Opinion(posteriors('b...C...'), BeamSearchDecoder(), ABC)
    sure = Opinion(posteriors('.A.C'), GreedyDecoder(), ABC)
    assert spelled(pool([unsure, sure])[0].classes) == 'AC'
    assert spelled(pool([unsure, sure._replace(weight=0)])[0].classes) == 'BC'


def test_opinions_that_differ_on_a_gloss_do_not_agree_on_none():
    # In the plain mean, nothing has 0.3 and B has about 0.19.
    steps = [[0.3, 0.65, 0.05, 1e-9], [0.3, 0.01, 0.69, 1e-9]]
    opinions = [Opinion(np.log([step]), BeamSearchDecoder(), ABC) for step in steps]
    assert spelled(pool(opinions)[0].classes) == 'B'
    assert pool(opinions[:1])[0].score == pytest.approx(math.log(0.65))


def test_a_long_recording_is_pooled_in_passages_that_split_no_gloss():
    # Each is unsure of every other A, and the second has half the steps, with later spikes.
    fine, coarse = 'b.......C.......A.......C.......' * 30, '.A...C...b...C..' * 30
    opinions = [Opinion(posteriors(script), BeamSearchDecoder(), ABC) for script in (fine, coarse)]
    ranked, spikes = pool_recordings(opinions, [np.arange(960.0), np.arange(0.0, 960, 2)], 3)
    assert spelled(ranked[0].classes) == 'AC' * 60
    assert [spike.first for spike in spikes[0]] == list(range(0, 960, 8))
    assert [spike.first for spike in spikes[1]] == list(range(1, 480, 4))


def test_a_language_model_reads_on_across_the_pieces_of_a_long_recording():
    # Only the gloss before says what "?" is, and only C ends a sentence.
    assert read('?.' * 60, PieceSearch(decoder_of('ABC' * 20)), steps=16) == 'ABC' * 20


def test_a_pause_ends_a_sentence():
    decoder = decoder_of(*['AB'] * 90, *['ABCC'] * 30, order=3)
    assert read('?.?.?.?', PieceSearch(decoder)) == 'ABCC'
    assert read(f'{PAUSE}?.?{PAUSE}?.?{PAUSE}', PieceSearch(decoder)) == 'ABAB'
    assert read(PAUSE * 9, PieceSearch(decoder), steps=64) == ''


def test_a_window_is_not_taken_for_a_whole_sentence():
    decoder = decoder_of(*['ABC'] * 20, *['AC'] * 5)
    assert read('A.?', PieceSearch(decoder)) == 'AC'
    assert read('A.?', PieceSearch(decoder, ends=False)) == 'AB'
    assert read('b', PieceSearch(decoder, ends=False)) == 'A'
    assert read('b', PieceSearch(decoder, begins=False, ends=False)) == 'B'
    assert read(PAUSE + 'b', PieceSearch(decoder, begins=False, ends=False)) == 'A'


def test_the_n_best_list_of_a_long_recording_joins_those_of_its_pieces():
    search = PieceSearch(BeamSearchDecoder(), n_best=4)
    assert read('b.C.C.C.C.C.b.', search, steps=8) == 'BCCCCCB'
    found = {spelled(classes)[::6]: math.exp(score) for classes, score in search.n_best}
    assert found == pytest.approx({'BB': 0.36, 'AB': 0.24, 'BA': 0.24, 'AA': 0.16})


DEV = {'Front': 18.0, 'R45': 38.0, 'L30': 28.0, 'ceiling': 78.0}


@pytest.mark.parametrize(
    ('view', 'errors', 'wer'),
    [
        ('R45', DEV, 38),
        ('ceiling', DEV, 78),
        ('R40U5', DEV, 38),
        ('R90', DEV, 38 + 45 - 15),
        ('R45', {'Front': 18.0}, 18 + 45 - 15),
        ('', DEV, 100),
    ],
)
def test_a_camera_counts_by_the_dev_wer_of_its_angle(view, errors, wer):
    assert camera_weights(['Front', view], errors) == pytest.approx([1, (20 / (wer + 2)) ** 10])


def test_two_poor_cameras_that_are_wrong_together_do_not_outvote_a_good_one():
    def heard(weights):
        scripts = ['.b.', '.?.', '.?.']
        opinions = [Opinion(posteriors(script), BeamSearchDecoder(), ABC) for script in scripts]
        for side in opinions[1:]:
            side.log_probs[1] = np.log([1e-9, 0.7, 0.3, 1e-9])
        weighed = [one._replace(weight=w) for one, w in zip(opinions, weights, strict=True)]
        return ABC.decode(pool(weighed)[0].classes)

    assert list(heard([1, 1, 1])) == ['A']
    assert list(heard(camera_weights(['Front', 'R45', 'L30'], DEV))) == ['B']
