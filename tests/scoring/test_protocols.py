import random
import re
import shutil
import subprocess

import pytest

from mmslr.evaluation.predictions import write_predictions
from mmslr.evaluation.wer import Counts, Transcript, count_errors, get_protocol, summarize


def transcript(reference, hypothesis, name='a', **fields):
    return Transcript(name, tuple(reference.split()), tuple(hypothesis.split()), **fields)


RAW = '__ON__ loc-NORDRAUM NORD TRAUM __PU__ S0NNE HABEN2 cl-KOMMEN-PLUSPLUS poss-EUCH ZEIGEN'


@pytest.mark.parametrize(
    ('protocol', 'cleaned'),
    [
        ('plain', RAW),
        ('phoenix2014', '__ON__ NORD NORD TRAUM SONNE HABEN KOMMEN EUCH ZEIGEN-BILDSCHIRM'),
        ('vac', '__ON__ NORD TRAUM SONNE HABEN KOMMEN EUCH ZEIGEN-BILDSCHIRM'),
        ('phoenix2014t', 'NORD T S0NNE HABEN2 KOMMEN poss-EUCH ZEIGEN'),
    ],
)
def test_each_protocols_clean_up(protocol, cleaned):
    assert get_protocol(protocol).clean(RAW.split()) == cleaned.split()


@pytest.mark.parametrize(
    ('reference', 'hypothesis', 'plain', 'sclite'),
    [
        ('A B C D E', 'D E X Y Z', (5, 0, 0, 5), (0, 3, 3, 5)),
        ('A B', '', (0, 2, 0, 2), (1, 1, 0, 2)),
        ('A b', 'a B', (2, 0, 0, 2), (0, 0, 0, 2)),
        ('', 'A', (0, 0, 1, 0), (0, 0, 1, 0)),
    ],
)
def test_levenshtein_and_sclite_differ(reference, hypothesis, plain, sclite):
    pair = [transcript(reference, hypothesis)]
    assert count_errors(pair, 'plain') == [plain]
    assert count_errors(pair, 'phoenix2014') == [sclite]


@pytest.mark.skipif(not shutil.which('sctk'), reason="needs sclite, from Debian's sctk")
def test_the_real_sclite_accepts_our_files_and_agrees_on_every_sentence(tmp_path):
    rng, glosses = random.Random(0), ['A', 'B', 'C', 'D', 'a', 'Ä', 'ä', 'loc-B', '__PU__']

    def sentence(fewest):
        return ' '.join(rng.choices(glosses[: rng.randint(2, 9)], k=rng.randint(fewest, 14)))

    # Each sentence has a signer of its own, so that sclite's table has a row for it.
    pairs = [transcript(sentence(1), sentence(0), f'u {n}', signer=f's{n}') for n in range(2000)]
    write_predictions(tmp_path, pairs, 'phoenix2014')
    command = 'sctk sclite -r references.stm stm -h predictions.ctm ctm -o pralign stdout'
    output = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, check=True).stdout
    scores = re.findall(rb'id: \(s(\d+)-.*?#I\) \d+ (\d+) (\d+) (\d+)', output, re.DOTALL)
    theirs = {int(number): tuple(map(int, counts)) for number, *counts in scores}
    assert theirs == {n: counts[:3] for n, counts in enumerate(count_errors(pairs, 'phoenix2014'))}


def test_wer_is_pooled_and_given_by_view():
    pairs = [
        transcript('A B C D', 'A B C D'),
        transcript('A', 'B', 'b', view='R45'),
        transcript('A B C', 'A C', 'c', view='L60'),
    ]
    summary = summarize(pairs, 'plain')
    assert (summary['wer'], summary['sub'], summary['del'], summary['ins']) == (25, 12.5, 12.5, 0)
    assert (summary['wer/Front'], summary['wer/R45'], summary['wer/side']) == (0, 100, 50)
    assert summary['protocol'] == 'plain'
    assert summary['split_hash'] == summarize(pairs[::-1], 'vac')['split_hash']
    assert summary['split_hash'] != summarize(pairs[:2], 'plain')['split_hash']
    assert Counts.pool(count_errors(pairs, 'plain')) == (1, 1, 0, 8)
