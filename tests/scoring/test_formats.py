"""Text with no ids, trn, STM with segments, and formats that are not scored."""

import random
import re
import shutil
import subprocess

import pytest

from mmslr.cli.main import main
from mmslr.evaluation.pairing import pair_files
from mmslr.evaluation.wer import Counts, align_sclite, count_errors
from mmslr.safety import InputError

needs_sclite = pytest.mark.skipif(not shutil.which('sctk'), reason='needs sclite')


@pytest.fixture
def pair(tmp_path):
    def run(reference, hypothesis, suffixes=('txt', 'txt'), **options):
        paths = [tmp_path / f'{n}.{suffix}' for n, suffix in zip('rh', suffixes, strict=True)]
        for path, text in zip(paths, (reference, hypothesis), strict=True):
            path.write_text(text, 'utf-8')
        [(transcripts, missing)] = pair_files(paths[0], paths[1:], **options)
        assert not missing
        return transcripts

    return run


def total(transcripts):
    return Counts.pool(count_errors(transcripts, 'plain'))


@pytest.mark.parametrize(
    ('reference', 'hypothesis', 'counts'),
    [
        ('MORGEN REGEN NORD\nHEUTE SONNE\n', 'MORGEN SCHNEE NORD\nHEUTE SONNE', (1, 0, 0, 5)),
        ('A B\nC\nD E\n\n', 'X B\n\nD E\n', (1, 1, 0, 5)),
        ('A B\n\nC D\n', 'A B\n\nC\n\n\n', (0, 1, 0, 4)),
        ('你 好\n我 们\n', '你 好\n他 们\n', (1, 0, 0, 4)),
        ('i go\nyou and i\n', 'i go\nyou i\n', (0, 1, 0, 5)),
        ('HOUSE\nTREE\n', 'HOUSE\nCAR\n', (1, 0, 0, 2)),
        ('S1 A B\nS2 C\n', 'S1 A\nS2 C\n', (0, 1, 0, 3)),
        ('one A B\ntwo C\n', 'one A\ntwo C\n', (0, 1, 0, 3)),
        ('ONE A B\nTWO C\n', 'TWO C\nONE A\n', (0, 1, 0, 3)),
        ('ONE\tA B\nTWO\tC\n', 'ONE A\nTWO C\n', (0, 1, 0, 3)),
        ('A\tB\nC\tD\n', 'A\tB\nC\tX\n', (1, 0, 0, 4)),
        ('HOUSE\nTREE\n', 'TREE\nHOUSE\n', (2, 0, 0, 2)),
        ('# dev\ns1\tA\tB\ns2\tC\tD\n', 's1 A\ns2 C D\n', (0, 1, 0, 4)),
        ('A B (s-1)\nIX(1) (s-2)\n', '(s-2)\nA X (s-1)\n', (1, 1, 0, 3)),
        ('A B (s-1)\nC (s-2)\n', 's-1 A B\ns-2 X\n', (1, 0, 0, 3)),
    ],
)
def test_text_is_scored_with_or_without_ids(pair, reference, hypothesis, counts):
    assert total(pair(reference, hypothesis)) == counts


@pytest.mark.parametrize(
    ('ids', 'glosses'), [('ABCDE', 'VWXYZ'), ('abcde', 'vwxyz'), ('ABCDE', 'ABCDE'), ('123', '789')]
)
def test_ids_that_look_like_glosses_are_taken_with_a_word(pair, capsys, ids, glosses):
    reference = ''.join(f'{name} {gloss}\n' for name, gloss in zip(ids, glosses, strict=True))
    assert total(pair(reference, reference[:-2])) == (0, 1, 0, len(ids))
    assert f'If "{ids[0]}" is a gloss, pass --no-ids' in capsys.readouterr().err


def test_what_the_user_states_wins(pair, tmp_path, capsys):
    assert total(pair('X A\nY B\n', 'X A\nY C\n', ids=True)) == (1, 0, 0, 2)
    assert total(pair('12 5\n7 9\n', '12 5\n7 8\n', ids=False)) == (1, 0, 0, 4)
    assert main(['score', f'{tmp_path}/r.txt', f'{tmp_path}/h.txt', '--no-ids']) == 0
    assert capsys.readouterr().out.startswith('WER 25.00%')


@pytest.mark.parametrize(
    ('reference', 'hypothesis', 'message'),
    [
        ('A B\nC D\nE F\n', 'A B\nE F\n', 'has 2 lines, and .* has 3'),
        ('A B\n\nC D\n', 'A B\nC D\n\n', 'line 2: .* has no sentence there'),
        ('A B\nC D\n', 's1 A B\ns2 C D\n', 'seems to have ids'),
        ('we go\nyou come\n', 'we go\nyou come\n', '"we" may be an id or a gloss'),
        ('r 1 s 0.0 1.0 A\nr 1 s 1.0 2.0 B\n', 'r A B\n', 'several segments of "r"'),
        ('r 1 s 0.0 1.0 A\nr 2 s 0.0 2.0 B\n', 'r 3 0.1 0.1 A\n', 'no channel "3"'),
        ('r 1 s 0.0 1.0 A\nr 1 s 0 1 B\n', 'r 1 0.1 0.1 A\n', 'line 2: duplicate id'),
        ('{ A / B } C (s1)\n', 'A C (s1)\n', 'alternatives'),
        ('A (s1)\nB (s2)\nC (s\n', 'A (s1)\n', 'line 3: not a trn line'),
    ],
)
def test_doubt_is_named(pair, reference, hypothesis, message):
    with pytest.raises(InputError, match=message):
        pair(reference, hypothesis)


@pytest.mark.parametrize(
    'text',
    [
        '1\n00:00:00,000 --> 00:00:01,000\nA B\n',
        'WEBVTT\n\n00:00.000 --> 00:01.000\nA\n',
        '<?xml version="1.0"?>\n<seg id="1">A B</seg>\n',
        '{"id": "s1", "gloss": "A B"}\n',
        "s1 ['A', 'B']\ns2 ['C']\n",
        'File type = "ooTextFile"\nObject class = "TextGrid"\n',
        '#!MLF!#\n"*/s1.lab"\nA\n.\n',
        'REF: A B\nHYP: A C\n',
        's1,A B\ns2,C D\n',
        's1|Ana|A B\ns2|Bo|C D\n',
        's1\tAna\tA B\ns2\tBo\tC D\n',
        'name\tannotation\ns1\tA B\ns2\tC D\n',
        '0.0\t0.5\tA\n0.5\t1.0\tB\n',
    ],
)
def test_another_format_is_never_scored_as_text(pair, text):
    with pytest.raises(InputError, match='r.txt: this looks like'):
        pair(text, text)


def sclite_counts(folder, formats, *flags):
    reference, hypothesis = formats
    command = f'sctk sclite -r r.{reference} {reference} -h h.{hypothesis} {hypothesis}'.split()
    command += [*flags, '-o', 'pralign', 'stdout']
    output = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    scores = re.findall(rb'id: \(s(\d+)-.*?#I\) \d+ (\d+) (\d+) (\d+)', output, re.DOTALL)
    return {int(number): tuple(map(int, counts)) for number, *counts in scores}


@needs_sclite
def test_trn_agrees_with_sclite(pair, tmp_path):
    rng = random.Random(0)
    reference, hypothesis = (
        ''.join(
            f'{" ".join(rng.choices("ABC", k=rng.randint(1, 6)))} (s{n}-1)\n' for n in range(200)
        )
        for _ in range(2)
    )
    ours = count_errors(pair(reference, hypothesis, ('trn', 'trn')), 'phoenix2014')
    theirs = sclite_counts(tmp_path, ('trn', 'trn'), '-i', 'rm')
    assert theirs == {n: counts[:3] for n, counts in enumerate(ours)}


@needs_sclite
def test_segments_agree_with_sclite(pair, tmp_path):
    """With gaps, unscored stretches, two channels, and glosses on a boundary or past the end."""
    rng, stm, ctm = random.Random(0), [], []
    for recording in (f'r{n:02d} {channel}' for n in range(40) for channel in 'AB'):
        time = 0
        for _ in range(rng.randint(2, 5)):
            start = time + rng.choice([0, 0, 1])
            time = start + rng.randint(1, 3)
            text = ' '.join(rng.choices('ABC', k=rng.randint(1, 4)))
            text = 'IGNORE_TIME_SEGMENT_IN_SCORING' if rng.random() < 0.15 else text
            stm.append(f'{recording} s{len(stm)} {start:.2f} {time:.2f} {text}\n')
        for quarter in sorted(rng.sample(range(4 * time + 4), time + 2)):
            duration = rng.choice([0.25, 0.5, 1.5])
            ctm.append(f'{recording} {quarter / 4:.2f} {duration} {rng.choice("ABC")}\n')
    transcripts = pair(''.join(stm), ''.join(ctm), ('stm', 'ctm'))
    ours = {
        int(t.signer[1:]): Counts.of(align_sclite(t.reference, t.hypothesis))[:3]
        for t in transcripts
    }
    assert len(ours) > 200 and ours == sclite_counts(tmp_path, ('stm', 'ctm'))


@pytest.mark.parametrize(
    ('reference', 'hypothesis', 'counts'),
    [
        ('clip 1\tA B\nvid 2\tC D\n', 'vid 2\tC D\nclip 1\tA X\n', (1, 0, 0, 4)),
        ('my clip\tA\nmy other clip\tB\n', 'my clip\tA\nmy other clip\t\n', (0, 1, 0, 2)),
        ('clip 1\tA\nclip 2\tB\n', 'clip 1\t\nclip 2\n', (0, 2, 0, 2)),
        ('a b\tA B\nc d\tC\n', 'a b\nc d\tC\n', (0, 2, 0, 3)),
    ],
)
def test_an_id_reaches_to_the_tab(pair, reference, hypothesis, counts):
    assert tuple(total(pair(reference, hypothesis))) == counts


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('clip 1 A B\nvid 2 C D\n', 'an id with a space'),
        ('s01 take1 A\ns02 (1) B\n', 'an id with a space'),
        ('name\tgloss\na\tA B\n', 'no header'),
    ],
)
def test_an_unclear_id_is_refused(pair, text, message):
    with pytest.raises(InputError, match=message):
        pair(text, text)
