"""Each signer's WER, in a test and in ``mmslr score``."""

import csv
import json

import pytest

from mmslr.cli.main import main
from mmslr.evaluation.pairing import describe_signers
from mmslr.evaluation.wer import Transcript, summarize
from tests.tiny import read_json, write_rows


def test_signers_are_pooled_by_glosses_and_kept_apart_from_views():
    transcripts = [
        Transcript('a', ('A', 'B', 'C'), ('A', 'B', 'C'), signer='Front'),
        Transcript('b', ('A',), ('B',), signer='Front'),
        Transcript('c', ('A', 'B'), ('A',), signer='Zoë/2'),
        Transcript('d', ('A', 'B'), ()),
        Transcript('e', (), ('A',), signer='unlabelled'),
    ]
    metrics = summarize(transcripts, 'plain')
    assert metrics['wer_by_signer'] == {'Front': 25.0, 'Zoë/2': 50.0}
    assert metrics['wer/Front'] == 62.5
    assert 'wer_by_signer' not in summarize(transcripts[3:], 'plain')


def test_the_list_suits_one_signer_and_hundreds():
    assert describe_signers({'Ana': 10.0}) == []
    assert describe_signers({'Ana': 10.0, '\x1b[2J': 5.0})[1:] == [
        '  Ana           10.00',
        "  '\\x1b[2J'      5.00",
    ]
    title, *rows = describe_signers({f's{n}': 300.0 - n for n in range(301)})
    assert title == 'The 5 best and 5 worst of 301 signers, whose median is 150.00:'
    assert [row.split()[0] for row in rows] == [
        f's{n}' for n in (300, 299, 298, 297, 296, 4, 3, 2, 1, 0)
    ]


@pytest.mark.parametrize('count', [3, 21])
def test_a_test_prints_and_saves_what_score_finds(count, corpus, student_run, tmp_path, capsys):
    [row] = [row for row in csv.DictReader(corpus.open()) if row['id'] == 'dev1_Front']
    signers = ['loss', 'time/{x}', '李 "%s"', *map(str, range(count - 3))]
    clip = [corpus.parent / row['pose'], row['layout'], row['fps'], row['gloss'], 'dev']
    rows = [[f'clip{number}', *clip, signer] for number, signer in enumerate(signers)]
    manifest = write_rows(tmp_path / 'signers.csv', 'id pose layout fps gloss split signer', rows)
    flags = ['--data', str(manifest), '--split', 'dev', '--work-dir', str(tmp_path / 'test')]
    capsys.readouterr()
    assert main(['test', str(student_run / 'best.pth'), *flags]) == 0
    printed = capsys.readouterr()
    metrics = read_json(tmp_path / 'test/metrics.json')
    assert json.loads(printed.out) == metrics
    assert metrics['wer_by_signer'] == dict.fromkeys(signers, pytest.approx(metrics['wer']))
    assert ('worst of 21 signers' in printed.err) == (count == 21)

    assert main(['score', str(manifest), str(tmp_path / 'test')]) == 0
    listed = describe_signers(metrics['wer_by_signer'])
    assert capsys.readouterr().out.splitlines()[2:] == listed
