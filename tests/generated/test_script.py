from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mmslr.generated import CorpusSpec
from mmslr.generated.corpus import Studio
from mmslr.generated.script import corpus_lexicon, utterance, write_script
from mmslr.safety import InputError
from mmslr.structures import NAMED_VIEWS, View

SPEC = CorpusSpec()
RIGHT_WRIST = 112


@pytest.fixture(scope='module')
def script():
    return write_script(SPEC)


@pytest.mark.parametrize('signs', [2, 20, 200])
def test_signs_are_distinct_and_pairs_differ_in_one_feature(signs):
    lexicon = {entry.gloss: entry for entry in corpus_lexicon(replace(SPEC, signs=signs))}
    assert len({entry.sign for entry in lexicon.values()}) == signs
    for entry in (entry for entry in lexicon.values() if entry.partner):
        partner = lexicon[entry.partner]
        assert partner.partner == entry.gloss
        assert sum(a != b for a, b in zip(entry.sign, partner.sign, strict=True)) == 1


def test_the_default_vocabulary_has_a_pair_of_every_contrast():
    contrasts = Counter(entry.contrast for entry in corpus_lexicon(SPEC))
    assert contrasts.pop('') == 6
    assert list(contrasts.values()) == [2] * 7


@pytest.mark.parametrize(
    ('contrast', 'hidden_from', 'seen_from'),
    [('depth', 'Front', 'R90'), ('lateral', 'R90', 'Front')],
)
def test_a_pair_moves_along_one_cameras_line_of_sight(contrast, hidden_from, seen_from):
    single = utterance(replace(SPEC, isolated=True, fps=30), 'train', 0)
    pair = [entry for entry in corpus_lexicon(SPEC) if entry.contrast == contrast]
    studios = [Studio(replace(single, entries=(entry,)), 64) for entry in pair]

    def pixels_apart(view):
        first, second = (s.keypoints(View.parse(view))[:, RIGHT_WRIST, :2] for s in studios)
        return np.linalg.norm(first - second, axis=1).max()

    assert pixels_apart(seen_from) > 10
    assert pixels_apart(hidden_from) < pixels_apart(seen_from) / 3


def test_no_signer_is_in_two_splits(script):
    bodies = {(u.split, u.signer.shape.tobytes()) for u in script}
    assert len(bodies) == len({body for _, body in bodies}) == 100 + 12 + 30


def test_only_some_training_sentences_have_side_views(script):
    assert Counter((u.split, u.views) for u in script) == {
        ('train', ('Front',)): 320,
        ('train', NAMED_VIEWS): 80,
        ('dev', NAMED_VIEWS): 24,
        ('test', NAMED_VIEWS): 60,
    }


def test_sentences_have_repeats_and_varied_speed(script):
    assert {len(u.entries) for u in script} == {3, 4, 5}
    assert sum(u.entries[0] == u.entries[1] for u in script) > 10
    assert len({frames for u in script for frames in np.diff(u.boundaries)}) >= 5


def sentences_of(split, count, **settings):
    splits = {name: {'sentences': count * (name == split)} for name in SPEC.splits}
    script = write_script(CorpusSpec.from_dict({**settings, **splits}))
    return [[entry.gloss for entry in each.entries] for each in script]


def test_a_long_tail_follows_zipfs_law_and_training_still_has_every_sign():
    openings = Counter(sentence[0] for sentence in sentences_of('dev', 400, zipf=2.0))
    law = 1 / np.arange(1, 21) ** 2
    shares = [count / 400 for _, count in openings.most_common(3)]
    np.testing.assert_allclose(shares, law[:3] / law.sum(), atol=0.05)
    assert len(set().union(*sentences_of('train', 80, zipf=3.0))) == 20


def test_a_grammar_gives_each_sign_three_usual_successors():
    following = defaultdict(Counter)
    for sentence in sentences_of('dev', 400, grammar=0.6):
        for gloss, after in pairwise(sentence):
            following[gloss][after] += gloss != after
    usual = sum(count for counts in following.values() for _, count in counts.most_common(3))
    # The free choices fall on them too, 3 times in 19.
    expected = 0.6 + 0.4 * 3 / 19
    assert usual / sum(map(Counter.total, following.values())) == pytest.approx(expected, abs=0.05)


def test_the_hand_never_jumps_between_signs():
    def largest_step(fps):
        studio = Studio(utterance(replace(SPEC, fps=fps), 'train', 3), 64)
        return np.abs(np.diff(studio.keypoints(View())[:, RIGHT_WRIST], axis=0)).max()

    # A jump would be as large at any frame rate.
    assert largest_step(120) < 0.3 * largest_step(24)


def test_random_angles_change_nothing_but_the_angles(script):
    drawn = write_script(CorpusSpec.from_dict({'train': {'random_views': True}}))
    for fixed, free in zip(script, drawn, strict=True):
        assert (fixed.id, fixed.entries, len(fixed.views)) == (
            free.id,
            free.entries,
            len(free.views),
        )
        assert fixed.views == free.views or fixed.split == 'train'
    views = [View.parse(view) for u in drawn[:80] for view in u.views[1:]]
    assert len(set(views)) > 450
    assert np.abs([(view.yaw, view.pitch) for view in views]).max(axis=0).tolist() == [90, 30]


@pytest.mark.parametrize(
    ('settings', 'message'),
    [
        ({'signs': 1}, 'signs is 1'),
        ({'sings': 8}, 'no setting "sings"'),
        ({'fps': float('nan')}, 'fps is nan'),
        ({'zipf': -1}, 'zipf is -1'),
        ({'grammar': 60}, 'grammar is 60'),
        ({'fps': 4}, 'fewer than 4'),
        ({'sentence_length': (5, 3)}, 'greatest sentence_length'),
        ({'depth': 'no'}, 'True or False'),
        ({'train': 50}, r'train=dict\(sentences=50\)'),
        ({'train': {'sentences': 10**9}}, 'sentences is'),
        ({'test': {'side_views': ['left']}}, 'not a view'),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        CorpusSpec.from_dict(settings)
