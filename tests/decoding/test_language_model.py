import csv
import json
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from mmslr.decoding.language_model import (
    LanguageModel,
    NGram,
    count_grams,
    count_ngram,
    encode_sentences,
    read_sentences,
    sentences_of,
)
from mmslr.decoding.probabilities import ctc_log_probabilities
from mmslr.decoding.search import (
    BeamSearchDecoder,
    GreedyDecoder,
    build_decoder,
    rank,
    ranked_labellings,
)
from mmslr.safety import InputError
from mmslr.structures import Clip, Vocabulary
from tests.decoding.test_labellings import labelling_probabilities

# As version 1 stored a bigram of "1 2", "1 2" and "2".
STORED = {
    'version': 1,
    'weight': 1.0,
    'bonus': 0.5,
    'classes': 3,
    'counts': '0 1 2,0 2 1,1 2 2,2 0 3',
}


def random_sentences(glosses, count, seed=0):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([0.5] * glosses)
    lengths = rng.integers(1, 6, count)
    return [(1 + rng.choice(glosses, length, p=shares)).tolist() for length in lengths]


def kneser_ney(sentences, order, symbols):
    """Chen and Goodman's recursion, straight from the text."""
    padded = [('<s>', *sentence, 0) for sentence in sentences]
    raw = Counter(
        s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1)
    )
    del raw['<s>',]
    counts = {
        gram: n if len(gram) == order or gram[0] == '<s>' else sum(g[1:] == gram for g in raw)
        for gram, n in raw.items()
    }

    def discounts(length):
        n = Counter(count for gram, count in counts.items() if len(gram) == length)
        if n[1] and n[2] and n[3] and n[4]:
            y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def given(history, label):
        lower = given(history[1:], label) if history else 1 / symbols
        after = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == history}
        if not after:
            return lower
        d, own = discounts(len(history) + 1), after.get(label, 0)
        spare = sum(d[min(count, 3)] for count in after.values())
        return (own - d[min(own, 3)] + spare * lower) / sum(after.values())

    return lambda before, label: given(('<s>', *before)[::-1][: order - 1][::-1], label)


@pytest.mark.parametrize(('order', 'count'), [(1, 60), (2, 60), (3, 60), (4, 60), (3, 2)])
def test_the_ngram_is_kneser_ney_and_sums_to_one(order, count):
    sentences = random_sentences(12, count)
    ngram, oracle = NGram(count_grams(sentences, order), 13), kneser_ney(sentences, order, 14)
    for sentence in [*sentences[:4], *random_sentences(12, 4, seed=1)]:
        expected = [oracle(sentence[:i], label) for i, label in enumerate([*sentence, 0])]
        assert np.exp(ngram.log_probabilities(sentence)) == pytest.approx(expected)
        context = ngram.start(sentence)
        every = [context.probability(label) for label in range(14)]
        assert sum(every) == pytest.approx(1) and max(every) == pytest.approx(context.highest)


def test_perplexity_counts_the_ends_and_not_the_unknown_glosses():
    ngram = NGram(count_grams([[1], [1]], 1), 2)
    # Two counts of 2 each give up 1, to be shared among the end, the gloss and the unknown.
    assert ngram.perplexity([[1, 2]]) == pytest.approx(1 / (1 / 4 + 1 / 2 / 3))


@pytest.mark.parametrize(('steps', 'classes'), [(0, 2), (1, 3), (4, 3), (6, 2)])
def test_the_probability_of_a_labelling_is_the_sum_over_its_paths(steps, classes):
    probabilities = np.random.default_rng(0).dirichlet([1] * classes, steps)
    exact = labelling_probabilities(probabilities) if steps else Counter({(): 1})
    every = [labels for n in range(6) for labels in product(range(1, classes), repeat=n)]
    found = np.exp(ctc_log_probabilities(np.log(probabilities), every))
    assert found == pytest.approx([exact[labels] for labels in every])


@pytest.mark.parametrize(('before', 'finished'), [((), True), ((2, 1), False), ((3,), True)])
@pytest.mark.parametrize(('order', 'weight', 'bonus'), [(1, 0, 0), (2, 0.5, 1), (3, 2, -1)])
def test_a_wide_beam_ranks_and_scores_as_brute_force_does(order, weight, bonus, before, finished):
    sentences = random_sentences(3, 12)
    model = LanguageModel(NGram(count_grams(sentences, order), 4), weight, bonus)
    oracle = kneser_ney(sentences, order, 5)
    for probabilities in np.random.default_rng(order).dirichlet([0.7] * 4, (3, 4)):
        expected = {}
        for labels, acoustic in labelling_probabilities(probabilities).items():
            said = [*labels, 0] if finished else labels
            prior = math.prod(oracle([*before, *said[:i]], label) for i, label in enumerate(said))
            added = weight * math.log(prior) + bonus * len(labels)
            assert model.score(labels, before, finished) == pytest.approx(added)
            expected[labels] = math.log(acoustic) + added
        ranked = list(
            ranked_labellings(np.log(probabilities), 999, np.inf, model, before, finished)
        )
        assert {tuple(classes): score for classes, score in ranked} == pytest.approx(expected)
        assert [score for _, score in ranked] == pytest.approx(sorted(expected.values())[::-1])


@pytest.mark.parametrize('width', [2, 5])
def test_skipping_hopeless_extensions_changes_no_result(width):
    ngram = NGram(count_grams(random_sentences(7, 30), 3), 8)
    unbounded = NGram(ngram.counts, 8)
    for history, context in unbounded._contexts.items():
        unbounded._contexts[history] = context._replace(highest=1e9)
    for log_probs in np.log(np.random.default_rng(0).dirichlet([0.5] * 8, (20, 12))):
        quick, thorough = (
            list(ranked_labellings(log_probs, width, language_model=LanguageModel(each, 1.5, 3)))
            for each in (ngram, unbounded)
        )
        assert quick == thorough


def test_the_n_best_list_without_a_language_model():
    log_probs = np.log([[0.6, 0.4], [0.6, 0.4]])
    assert BeamSearchDecoder().n_best(log_probs) == [
        ([1], pytest.approx(math.log(0.64))),
        ([], pytest.approx(math.log(0.36))),
    ]
    assert len(BeamSearchDecoder().n_best(log_probs, 1)) == 1
    assert rank(GreedyDecoder(), log_probs) == [([], pytest.approx(math.log(0.36)))]


def stored_decoder(fitted=STORED, **options):
    return build_decoder(
        {'type': 'BeamSearchDecoder', 'language_model': {'fitted': fitted, **options}}
    )


def test_a_stored_language_model_opens_and_is_stored_alike():
    counted = LanguageModel(NGram(count_grams([[1, 2], [1, 2], [2]], 2), 3), 1.0, 0.5)
    assert json.loads(json.dumps(counted.stored())) == STORED
    assert stored_decoder().language_model.score([2, 1]) == counted.score([2, 1])
    assert stored_decoder(weight=0).language_model.score([2, 1]) == 1


def test_a_piece_follows_what_came_before_and_need_not_end_a_sentence():
    either, decoder = np.log([[1e-6, 0.5, 0.5]]), stored_decoder()
    assert rank(decoder, either, 1, [], finished=False)[0].classes == [1]
    assert rank(decoder, either, 1, [1], finished=False)[0].classes == [2]
    assert rank(decoder, either, 1, [], finished=True)[0].classes == decoder(either) == [2]
    assert rank(lambda log_probs: [1], either) == [([1], pytest.approx(math.log(0.5)))]


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'fitted': {**STORED, 'version': 2}}, 'Upgrade mmslr'),
        ({'fitted': {**STORED, 'classes': 4}}, 'is for 4 classes'),
        ({'fitted': {**STORED, 'weight': math.nan}}, 'weight is nan'),
        *(({'fitted': {**STORED, 'counts': c}}, 'damaged') for c in ('', '3', '0 9 1', '1 0', 7)),
        ({'fitted': 'text'}, 'damaged'),
        ({'order': 0}, 'order is 0'),
        ({'weight': -1}, 'weight is -1'),
        ({'wieght': 1}, 'no option "wieght"'),
    ],
)
def test_a_faulty_language_model_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        stored_decoder(**options)(np.log([[0.2, 0.3, 0.5]]))


def test_the_perplexity_of_phoenix_is_as_the_docs_give_it(sample_data):
    def sentences(split):
        path = sample_data / f'phoenix2014t/PHOENIX-2014-T.{split}.corpus.csv'
        rows = csv.DictReader(path.read_text('utf-8').splitlines(), delimiter='|')
        return [row['orth'].split() for row in rows]

    train = sentences('train')
    vocabulary = Vocabulary(sorted({gloss for sentence in train for gloss in sentence}))
    dev = encode_sentences(sentences('dev'), vocabulary)
    found = [count_ngram(train, vocabulary, order, '').perplexity(dev) for order in (1, 2, 3)]
    assert found == pytest.approx([134.6, 49.7, 45.7], abs=0.05)


def test_a_text_is_read_however_it_was_saved(tmp_path):
    path = tmp_path / 'text.txt'
    path.write_bytes('\ufeffA  SU\u0308D \r\n\r\nB\tA\u00a0B\rA'.encode())
    assert read_sentences(path) == [['A', 'SÜD'], ['B', 'A', 'B'], ['A']]


def test_the_views_of_an_utterance_count_once_and_a_repeated_sentence_twice():
    clips = [Clip('1', 'A B'), Clip('1r', 'A B', source='1'), Clip('2', 'A B'), Clip('3')]
    assert sentences_of(clips) == [('A', 'B'), ('A', 'B')]


def test_glosses_that_the_model_lacks_are_named_and_keep_their_place(capsys):
    vocabulary = Vocabulary('AB')
    ngram = count_ngram([['A', 'X', 'B']], vocabulary, 2, 'mine.txt')
    assert ngram.counts == {(0, 1): 1, (1, 3): 1, (3, 2): 1, (2, 0): 1}
    assert 'mine.txt: the model lacks 1 of these 3 glosses, such as "X"' in capsys.readouterr().err
    with pytest.raises(InputError, match='such as "a", "b".*as the model does, such as "A"'):
        count_ngram([['a', 'b']], vocabulary, 2, 'mine.txt')
    with pytest.raises(InputError, match='has no glosses'):
        count_ngram([], vocabulary, 2, 'mine.txt')


@pytest.mark.parametrize(
    'text', ['<s> A B </s>\n<s> B </s>\n', '<S>A B</S><bos>B<eos>', 'A B </s>\nB']
)
def test_sentence_marks_are_no_glosses(tmp_path, text):
    (tmp_path / 'a.txt').write_text(text)
    assert read_sentences(tmp_path / 'a.txt') == [['A', 'B'], ['B']]


@pytest.mark.parametrize(
    ('line', 'message'),
    [
        ('\\data\\', 'ARPA'),
        ('utt{} A B A', 'begin with'),
        ('A B A\t{}', 'end with'),
        ('A B A.', '"A."'),
    ],
)
def test_what_is_no_plain_sentence_is_refused(tmp_path, line, message):
    (tmp_path / 'a.txt').write_text('\n'.join(line.format(number) for number in range(4)))
    with pytest.raises(InputError, match=message):
        count_ngram(read_sentences(tmp_path / 'a.txt'), Vocabulary('AB'), 2, 'a.txt')
