"""Cut, zeroed and shuffled bytes give the right result or a clear error, as far as they show.

Plain text has no checksum and no end mark: a changed letter is another gloss, and a file that is
cut after a row is a shorter file. There the tests hold the damage to the rows that it touches.
"""

import json
import random
import re
from dataclasses import astuple

import numpy as np
import openpyxl
import pytest

from mmslr.evaluation.files import SentenceFile
from mmslr.evaluation.predictions import read_predictions, write_predictions
from mmslr.evaluation.score_files import Scores, read_scores, write_scores
from mmslr.evaluation.wer import Transcript
from mmslr.media.elan.documents import read_document
from mmslr.media.elan.writing import ElanFile
from mmslr.safety import InputError
from mmslr.structures import read_manifest
from mmslr.structures.glosses import TimedGloss

DRAWS = 60
SENTENCES = {f'clip{n}{n}{n}': ('HEUTE', f'REGEN{n}', 'SÜD')[: n % 3 + 1] for n in range(8)}
HEADER = ['id', 'video', 'gloss', 'start', 'end']
ROWS = [[name, f'{name}.mp4', ' '.join(g), '1', '2'] for name, g in SENTENCES.items()]


def outcomes(path, read, harm):
    """What is read from each damaged copy that is not refused, and the lines that were hit."""
    rng, whole = random.Random(0), path.read_bytes()
    for _ in range(DRAWS):
        start = rng.randrange(len(whole))
        end = len(whole) if harm == 'cut' else start + rng.choice([1, 2, 4, 16, 64])
        part = whole[start:end]
        part = {'cut': b'', 'zero': bytes(len(part)), 'shuffle': rng.sample(part, len(part))}[harm]
        path.write_bytes(whole[:start] + bytes(part) + whole[end:])
        try:
            yield read(path), range(whole.count(b'\n', 0, start), whole.count(b'\n', 0, end) + 1)
        except InputError as error:
            assert str(path) in str(error)


def workbook(folder):
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.active['A2'], book.active['A2'].number_format = 7, '000'
    book.create_sheet().append(HEADER)
    book.save(folder / 'a.xlsx')
    return folder / 'a.xlsx', read_manifest


def score_file(folder):
    def read(path):
        return [np.asarray(field).tolist() for field in astuple(read_scores(path))]

    table, groups = np.eye(2, dtype=np.float32), {'view': ['L', 'R'], 'signer': ['x', 'y']}
    scores = Scores(['a', 'b'], ['A', 'B'], table, ['A', 'A'], groups, 'dev', 'rgb')
    write_scores(folder / 'scores.npz', scores)
    return folder / 'scores.npz', read


def predictions(folder):
    write_predictions(folder, [Transcript(n, g, g[1:]) for n, g in SENTENCES.items()], 'plain')
    return folder / 'predictions.json', read_predictions


def elan_file(folder):
    glosses = [TimedGloss(name, n, n + 0.5, 1) for n, name in enumerate(SENTENCES)]
    ElanFile(folder / 'a.eaf', None).write(glosses)
    return folder / 'a.eaf', read_document


@pytest.mark.parametrize('harm', ['cut', 'zero', 'shuffle'])
@pytest.mark.parametrize('make', [workbook, score_file, predictions])
def test_a_file_with_a_checksum_is_right_or_refused(tmp_path, make, harm):
    path, read = make(tmp_path)
    right = read(path)
    assert all(found == right for found, _ in outcomes(path, read, harm))


def test_a_score_file_cannot_lose_its_last_columns(tmp_path):
    path, read = score_file(tmp_path)
    content = bytearray(path.read_bytes())
    # The length of the comment of the last entry but one.
    content[content.rindex(b'PK\1\2', 0, content.rindex(b'PK\1\2')) + 32] = 200
    path.write_bytes(content)
    with pytest.raises(InputError, match='damaged'):
        read(path)


def test_predictions_may_still_be_edited(tmp_path):
    path, read = predictions(tmp_path)
    content = json.loads(path.read_bytes())
    content['transcripts'][0]['hypothesis'] = 'HEUTE SONNE'
    path.write_text(json.dumps(content))
    assert read(path)[0][0].hypothesis == ('HEUTE', 'SONNE')


@pytest.mark.parametrize('harm', ['cut', 'zero', 'shuffle'])
def test_an_elan_file_is_right_or_refused_unless_it_is_other_xml(tmp_path, harm):
    path, read = elan_file(tmp_path)
    right = read(path)
    for found, _ in outcomes(path, read, harm):
        if harm == 'shuffle':
            [tier], [whole] = found.tiers, right.tiers
            assert len(set(whole.annotations) - set(tier.annotations)) <= 1
        else:
            assert found == right


def _clips(path):
    return {clip.id: (clip.video, clip.gloss, clip.end) for clip in read_manifest(path).clips}


def _sentences(path):
    return {
        name: transcript.reference for name, transcript in SentenceFile(path).transcripts().items()
    }


TEXTS = {
    'a.csv': [','.join(row) for row in [HEADER, *ROWS]],
    'a.tsv': ['\t'.join(row) for row in [HEADER, *ROWS]],
    'a.txt': [f'{row[0]} {row[2]}' for row in ROWS],
    'a.trn': [f'{row[2]} ({row[0]})' for row in ROWS],
    'a.stm': [f'{row[0]} 1 Ana 0.0 9.0 {row[2]}' for row in ROWS],
    'a.ctm': [f'{name} 1 0.0 0.1 {glosses[-1]}' for name, glosses in SENTENCES.items()],
}


@pytest.mark.parametrize('harm', ['cut', 'zero', 'shuffle'])
@pytest.mark.parametrize('name', TEXTS)
def test_damage_to_plain_text_is_refused_or_stays_in_its_rows(tmp_path, name, harm):
    (path := tmp_path / name).write_text(''.join(f'{line}\n' for line in TEXTS[name]), 'utf-8')
    has_header = name.endswith('sv')
    read = _clips if has_header else _sentences
    right = read(path)
    for found, hit in outcomes(path, read, harm):
        assert harm != 'zero'
        # A header with other names is a table with other columns.
        if not (has_header and 0 in hit):
            spared = [key for line, key in enumerate(right, has_header) if line not in hit]
            assert [found[key] for key in spared] == [right[key] for key in spared]


def test_a_table_that_ends_before_its_last_column_is_read_with_a_warning(tmp_path, capsys):
    (tmp_path / 'a.csv').write_text('\n'.join(TEXTS['a.csv']).removesuffix(',1,2'), 'utf-8')
    clips = read_manifest(tmp_path / 'a.csv').clips
    assert re.search('row 9: .* may be cut off', capsys.readouterr().err)
    assert {clip.id: clip.glosses for clip in clips} == SENTENCES
