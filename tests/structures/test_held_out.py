from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmslr.structures import Clip
from mmslr.structures.held_out import choose_dev, describe_dev, marked, marks_of


def corpus(glosses, signers=None):
    cells = enumerate(zip(glosses, signers or [''] * len(glosses), strict=True))
    return [Clip(f'c{n}', gloss, video=Path(f'{n}.mp4'), signer=who) for n, (gloss, who) in cells]


def with_twins(clips):
    twins = (replace(c, id=f'{c.id}_R45', view='R45', video=Path(f'{c.id}_R45')) for c in clips)
    return [*clips, *twins]


def sources(clips):
    return {clip.source for clip in clips}


utterances = st.tuples(
    st.lists(st.sampled_from('ABCDEF'), min_size=1, max_size=2).map(' '.join),
    st.sampled_from(['', 'ana', 'ben', 'cy', 'di']),
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(utterances, min_size=1, max_size=30), st.booleans(), st.randoms())
def test_any_corpus_keeps_its_glosses_and_twins_in_any_order(rows, isolated, random):
    def labels(clips):
        return {gloss for clip in clips for gloss in ([clip.gloss] if isolated else clip.glosses)}

    frontal = corpus(*zip(*rows, strict=True))
    clips = [*with_twins(frontal[::2]), *frontal[1::2]]
    random.shuffle(clips)
    dev = choose_dev(clips, isolated)
    train = [clip for clip in clips if clip not in dev]
    assert labels(train) == labels(clips)
    assert not sources(train) & sources(dev)
    assert sources(dev) == sources(choose_dev(frontal, isolated))
    can_spare = any(labels(o for o in frontal if o is not c) == labels(clips) for c in frontal)
    assert bool(dev) == can_spare


@pytest.mark.parametrize(('people', 'held'), [(2, 1), (3, 1), (7, 1), (20, 3)])
def test_whole_signers_are_held_out(people, held):
    clips = corpus('ABCD' * people, [f's{n // 4}' for n in range(4 * people)])
    dev = choose_dev(clips, isolated=True)
    assert list(Counter(clip.signer for clip in dev).values()) == [4] * held
    assert f'{4 * held} clips by the signer' in describe_dev(clips, dev)


def test_a_signer_who_alone_shows_a_sign_stays():
    clips = corpus('ABX' + 'ABY' + 'ABB', 'aaabbbccc')
    assert {clip.signer for clip in choose_dev(clips, isolated=True)} == {'c'}
    clips = corpus('ABX' + 'ABY' + 'ABZ', 'aaabbbccc')
    assert 'No signer can be spared' in describe_dev(clips, choose_dev(clips, isolated=True))


def test_with_no_signers_each_sign_gives_its_share():
    dev = choose_dev(corpus('A' * 60 + 'B' * 20 + 'C' * 20 + 'D'), isolated=True)
    assert Counter(clip.gloss for clip in dev) == {'A': 9, 'B': 3, 'C': 3}


def test_one_recording_under_two_ids_stays_together():
    clips = corpus('A' * 20)
    clips += [replace(clip, id=f'{clip.id}x', source='') for clip in clips]
    assert set(Counter(clip.video for clip in choose_dev(clips, True)).values()) == {2}


def test_other_splits_are_left_alone_and_a_large_corpus_gives_a_thousand():
    clips = corpus('AB' * 5000)
    dev = choose_dev([replace(c, split='test') for c in clips[:2000]] + clips[2000:], False)
    assert len(dev) == 1000 and not sources(dev) & sources(clips[:2000])


def test_the_choice_and_its_stored_marks_never_change():
    """A checkpoint of any version finds its dev split by these."""
    clips, ids, marks = corpus('AB' * 7), ['c4', 'c13'], ['20911e0513ce', '8191cb87fac2']
    assert [clip.id for clip in choose_dev(clips, isolated=True)] == ids
    assert marks_of(choose_dev(clips, isolated=True)) == marks
    assert sources(marked(with_twins(corpus('AB' * 9)), marks)) == set(ids)
