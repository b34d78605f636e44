"""`mmslr score` on ELAN files."""

import json
import random
from itertools import permutations

import jiwer
import pytest

from mmslr.cli.main import main
from mmslr.evaluation.boundaries import matched_boundaries
from mmslr.media.elan.writing import SignerTiers
from mmslr.structures.glosses import Proposal
from tests.corpora.test_elan import write_eaf
from tests.media.elan import LEFT, RIGHT, TWO, write


@pytest.fixture
def score(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        assert main(['score', *words.split()]) == status
        out, run.err = capsys.readouterr()
        return json.loads(out) if '--json' in words and not status else out

    return run


def touching(glosses):
    return [(500 * n, 500 * n + 500, gloss) for n, gloss in enumerate(glosses)]


def test_the_matching_is_as_large_as_any():
    rng = random.Random(0)
    for _ in range(300):
        few, many = sorted(
            (rng.choices(range(0, 800, 50), k=rng.randrange(6)) for _ in 'ab'), key=len
        )
        best = max(
            sum(abs(a - b) <= 100 for a, b in zip(few, order, strict=True))
            for order in permutations(many, len(few))
        )
        first, second = ([1 + time / 1000 for time in times] for times in (few, many))
        assert matched_boundaries(first, second) == matched_boundaries(second, first) == best


@pytest.mark.parametrize('length', [40, 10_500])
def test_the_wer_is_jiwers(score, tmp_path, length):
    rng = random.Random(0)
    texts = [rng.choices('ABCDE', k=length), rng.choices('ABCDE', k=length - 7)]
    for name, text in zip('ab', texts, strict=True):
        write_eaf(tmp_path / f'{name}.eaf', {'RH': touching(text)[::-1]})
    result, oracle = (
        score('a.eaf b.eaf --tier RH --json'),
        jiwer.process_words(*map(' '.join, texts)),
    )
    assert result['wer'] == pytest.approx(100 * oracle.wer)
    assert result['interval'][0] < result['wer'] < result['interval'][1]
    assert result['deletions'] == oracle.deletions


def test_boundaries_are_compared_on_the_clock_of_one_camera(score, tmp_path):
    reference = [(0, 500, 'A'), (500, 1000, 'ICE CREAM'), (2000, 2500, '')]
    write_eaf(tmp_path / 'a.eaf', {'RH': reference}, {'front.mp4': 1000})
    hypothesis = [(800, 1400, 'A'), (1400, 1901, 'ICE_CREAM'), (2800, 3000, 'B'), (3000, 3300, '')]
    write_eaf(tmp_path / 'b.eaf', {'new': hypothesis}, {'side.mp4': 0, 'front.mp4': 200}, 'Bo')
    result = score('a.eaf b.eaf --tier RH new --json')
    assert (result['wer'], result['insertions']) == (50, 1)
    assert result['boundaries'] == pytest.approx(
        {'f1': 800 / 11, 'precision': 400 / 6, 'recall': 80, 'tolerance': 0.1}
        | {'matched': 4, 'reference': 5, 'hypothesis': 6}
    )
    first, _, last = score('a.eaf b.eaf --tier RH new').splitlines()
    assert first.startswith('WER 50.00%') and 'F1 72.73%, precision 66.67%, recall 80.00%' in last


def test_two_tiers_of_one_file_with_no_glosses_yet(score, tmp_path):
    write_eaf(tmp_path / 'a.eaf', {'one': touching(['', '']), 'two': touching([''])})
    assert score('a.eaf a.eaf --tier one two').startswith('No WER')
    assert score('a.eaf a.eaf --tier one two --json')['boundaries']['f1'] == 80


def test_signers_are_paired_by_box_before_their_seats(score, tmp_path):
    write(tmp_path / 'a.eaf', TWO)
    right = SignerTiers((300, 10, 330, 340), [Proposal(1, 2, 'Z')])
    write(tmp_path / 'b.eaf', [right, SignerTiers(LEFT, [Proposal(1, 2, 'A')])])
    result = score('a.eaf b.eaf --tier mmslr --json')
    assert result['wer_by_signer'] == {'a@signer1': 50, 'a@signer2': 0}

    write(tmp_path / 'c.eaf', [SignerTiers(RIGHT, right.signs)])
    assert score('a.eaf c.eaf --tier mmslr --json')['deletions'] == 2
    assert 'no annotations of a@signer1' in score.err
    assert score('c.eaf a.eaf --tier mmslr --json')['wer'] == 0
    assert 'signer1 not scored' in score.err


def test_folders_are_paired_by_name_and_signers_by_participant(score, tmp_path):
    tiers = {'RH@Ana': touching('AB'), 'LH@Ana': touching('A'), 'RH@Bo': touching('CD')}
    for name in ('ref/1', 'ref/2'):
        write_eaf(tmp_path / f'{name}.eaf', tiers)
    for name in ('hyp/1', 'hyp/3'):
        write_eaf(tmp_path / f'{name}.eaf', {'RH@Bo': touching('CX'), 'RH@Ana': touching('AB')})
    result = score('ref hyp --tier ?H --json')
    assert (result['wer_by_signer'], result['missing_hypotheses']) == ({'Ana': 50, 'Bo': 75}, 2)
    assert '3.eaf not scored' in score.err


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        ('a.eaf b.eaf', 'a.eaf: name the gloss tiers with --tier. Its tiers are: RH@Ana, RH@Bo'),
        ('. .', 'Its tiers are: RH@Ana'),
        ('a.eaf b.eaf --tier RH', 'b.eaf: no tier is named "RH"'),
        ('a.eaf b.eaf --tier RH mmslr', 'which of its signers (signer1, signer2) is which'),
        ('a.eaf b.eaf --tier x y z', 'one for each file'),
        ('a.eaf b.eaf --tier RH --protocol vac', '--protocol does not apply'),
        ('a.eaf b.eaf --tier RH --no-ids', '--ids does not apply'),
        ('a.eaf a.mp4', 'a.mp4: not an .eaf file'),
        ('a.eaf . --tier RH', 'two ELAN files, or two folders'),
        ('a.eaf gone.eaf --tier RH', 'gone.eaf: no such file'),
    ],
)
def test_mistakes_name_their_remedy(score, tmp_path, words, message):
    write_eaf(tmp_path / 'a.eaf', {'RH@Ana': touching('A'), 'RH@Bo': touching('B')})
    write(tmp_path / 'b.eaf', TWO)
    score(words, status=2)
    assert message in score.err
