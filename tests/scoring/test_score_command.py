import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmslr.cli.main import main
from mmslr.evaluation.files import SentenceFile
from mmslr.evaluation.predictions import read_predictions, write_predictions
from mmslr.evaluation.wer import Transcript
from mmslr.safety import InputError

KEYS = ('substitutions', 'deletions', 'insertions', 'reference_glosses')
STM = ';; a comment\n007 1 Ana 0.0 1.79769e+308 A  B C\nb 1 Bo 0 9 <o,f0> CAFÉ NA\n'
CTM = 'b 1 0.0 0.1 CAFE\u0301\n007 1 0.5 0.1 X 0.9\n007 1 0.1 0.1 A\nb 1 0,2 0,1 NA\nb 1 1 1 D\n'
FILES = {
    'ref.stm': STM,
    'stm.txt': STM,
    'ref.csv': 'id;video;gloss;split\n007;a;A B C;dev\nb;b;CAFÉ NA;val\nc;c;A;train\n',
    'ref.txt': '\ufeff007 A B C\r\n\r\nb\tCAFÉ NA\r\n',
    'hyp.ctm': CTM,
    'ctm.txt': CTM,
    'hyp.tsv': 'ID\tGloss\nb\tCAFÉ NA D\n007\tA X\n',
    'hyp.txt': '007 A X\nb CAFÉ NA D',
    'one.txt': '007 A B C',
    'unknown.txt': '007 A\nz A',
    'twice.txt': 'b A\nb B',
    'mixed.txt': 'b A\nc A',
    'bad.ctm': 'b 1 0 0.1 A\nb 1 A',
    'bad.stm': 'b 1 Ana A B',
    'damaged.txt': STM + 'c 1 0.0 9.0 A\n',
    'train.txt': 'c A',
}


@pytest.fixture
def score(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())

    def run(*arguments, status=0):
        assert main(['score', *map(str, arguments), '--json']) == status
        output, run.messages = capsys.readouterr()
        return json.loads(output or '{}')

    return run


@pytest.mark.parametrize(
    ('protocol', 'counts', 'wer'),
    [('phoenix2014', [585, 363, 156, 5540], 19.93), ('vac', [582, 367, 147, 5540], 19.78)],
)
def test_a_published_models_real_output(score, sample_data, protocol, counts, wer):
    folder = sample_data / 'phoenix2014'
    result = score(folder / 'dev.stm', folder / 'dev.ctm', '--protocol', protocol)
    assert [result[key] for key in KEYS] == counts
    assert (round(result['wer'], 2), result['protocol']) == (wer, protocol)


@pytest.mark.parametrize('reference', ['ref.stm', 'stm.txt', 'ref.csv', 'ref.txt'])
@pytest.mark.parametrize('hypothesis', ['hyp.ctm', 'ctm.txt', 'hyp.tsv', 'hyp.txt'])
def test_every_format_gives_the_same_counts(score, reference, hypothesis):
    result = score(reference, hypothesis)
    assert [result[key] for key in KEYS] == [1, 1, 1, 5]


def test_a_missing_hypothesis_is_empty_and_reported(score):
    result = score('ref.csv', 'one.txt')
    assert (result['wer'], result['missing_hypotheses']) == (40, 1)
    assert 'count as empty: b' in score.messages


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('ref.stm unknown.txt', 'the id "z" is not in ref.stm'),
        ('ref.stm twice.txt', 'line 2: duplicate id "b"'),
        ('ref.csv mixed.txt', '--split'),
        ('ref.stm bad.ctm', 'bad.ctm, line 2: not a CTM line'),
        ('bad.stm hyp.ctm', 'bad.stm, line 1: not an STM line'),
        ('damaged.txt hyp.ctm', 'damaged.txt, line 4: not an STM line'),
        ('ref.csv hyp.txt --split train', 'hyp.txt: none of its ids is in the split "train"'),
        ('ref.csv hyp.txt --against train.txt', 'train.txt: none of its ids is in the split "dev"'),
        ('ref.stm absent.ctm', 'no such file'),
        ('ref.stm hyp.ctm --protocol sclite', 'Choose plain, phoenix2014'),
    ],
)
def test_a_mistake_names_its_cause(score, arguments, message):
    score(*arguments.split(), status=2)
    assert message in score.messages


def test_a_test_run_keeps_its_protocol_and_views(score, tmp_path):
    transcripts = [
        Transcript('my clip', ('<A>', 'B'), ('<A>', 'loc-B'), signer='Ana B', extra={'a': '1'}),
        Transcript('side', ('<A>', 'B'), (), view='R45', source='my clip'),
    ]
    write_predictions('run', transcripts, 'phoenix2014t')
    assert read_predictions('run')[0] == transcripts
    result = score('run/references.stm', 'run')
    assert (result['protocol'], result['wer/Front'], result['wer/R45']) == ('phoenix2014t', 0, 100)
    assert score('run', 'run/predictions.ctm', '--protocol', 'phoenix2014t') == result


def test_two_systems_are_compared(score, capsys):
    assert score('ref.stm', 'hyp.ctm', '--against', 'one.txt')['against']['difference'] == 20
    assert main(['score', 'ref.stm', 'hyp.ctm', '--against', 'one.txt']) == 0
    output = capsys.readouterr().out
    assert 'WER 60.00%' in output and 'protocol plain' in output and '+20.00 points' in output


fields = st.one_of(
    st.sampled_from(['a', '1', '0.5', '-,5', '1e999', 'NA', '<o>', ';;', '[EMPTY]', 'id', 'gloss']),
    st.text(st.characters(exclude_categories=['Cs']), max_size=3),
)
times = st.sampled_from(['0', '1.5', '٣', '1e999', 'nan'])
nist_lines = st.tuples(fields, fields, times, times, times, fields)
lines = st.lists(st.one_of(nist_lines, st.lists(fields, max_size=7)).map(' '.join), max_size=4)


@pytest.mark.parametrize('suffix', ['stm', 'ctm', 'txt', 'json'])
@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(content=st.one_of(lines.map('\n'.join).map(str.encode), st.binary()))
def test_any_input_gives_sentences_or_a_clear_error(tmp_path_factory, suffix, content):
    path = tmp_path_factory.getbasetemp() / f'any.{suffix}'
    path.write_bytes(content)
    try:
        transcripts = SentenceFile(path).transcripts().values()
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(t.id and ' '.join(t.reference).split() == [*t.reference] for t in transcripts)
