"""No command takes the place of an input, or of a result that was edited."""

import shutil

import pytest
from PIL import Image

from mmslr.evaluation.score_files import write_scores
from tests.inference.colours import film
from tests.isolated.signs import run
from tests.isolated.test_score_fusion import scores
from tests.peers.layouts import random_state, save_as_peer
from tests.tiny import write_rows


@pytest.fixture
def folder(checkpoint, sentence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(checkpoint, 'best.pth')
    for name in ('a.mp4', 'b.mp4'):
        shutil.copy(sentence, name)
    rows = [['b', 'a.mp4', 'RED', 'dev'], ['c', 'b.mp4', 'RED', 'train']]
    for name in ('m.csv', 'missing_clips.csv'):
        write_rows(tmp_path / name, 'id video gloss split', rows)
    (tmp_path / 'frames').mkdir()
    Image.fromarray(film('R')[0]).save('frames/0.png')
    (tmp_path / 'frames' / 'times.csv').write_text('0')
    (tmp_path / 'link.onnx').symlink_to('b.mp4')
    write_scores('dev.npz', scores([[0.2, 0.7, 0.1]] * 2))
    (tmp_path / 'predictions.csv').write_text('007.mp4\n7,B\n')
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


@pytest.mark.parametrize(
    'command',
    [
        'recognize best.pth m.csv --out {name}.mp4',
        'recognize best.pth m.csv --split dev --out {name}.mp4',
        'recognize best.pth m.csv --out frames/../m.csv',
        'recognize best.pth frames --out frames/times.csv',
        'export best.pth --int8 --data m.csv --out link.onnx',
        'ensemble dev.npz --answer a.zip --order predictions.csv --out .',
        'ensemble dev.npz --answer dev.npz --order predictions.csv',
        'prepare manifest missing_clips.csv --out .',
    ],
)
def test_an_input_is_never_an_output(folder, command, capsys):
    before = contents(folder)
    assert run(*command.split()) == 2
    assert 'is an input' in capsys.readouterr().err and contents(folder) == before


@pytest.mark.parametrize(
    ('command', 'result'),
    [
        *((f'recognize best.pth a.mp4 --out out.{s}', f'out.{s}') for s in ('csv', 'json', 'srt')),
        ('recognize best.pth a.mp4 b.mp4 --out out/{name}.npz', 'out/b.npz'),
        ('recognize best.pth frames --out frames/out.json', 'frames/out.json'),
        ('export best.pth', 'best.onnx'),
        ('ensemble dev.npz --out out', 'out/predictions.csv'),
        ('ensemble dev.npz --out out', 'out/metrics.json'),
        ('ensemble dev.npz --answer a.zip --order predictions.csv', 'a.zip'),
        ('prepare manifest m.csv --out out', 'out/manifest.csv'),
        ('convert {0} --vocabulary {1} --out out.pth', 'out.pth'),
    ],
)
def test_a_result_is_replaced_until_it_is_edited(folder, command, result, capsys):
    if command.startswith('convert'):
        command = command.format(*save_as_peer(folder, random_state('SMKD', 3), ('A', 'B')))
    assert run(*command.split()) == run(*command.split()) == 0
    assert not list(folder.rglob('*.bak'))
    with open(result, 'ab') as file:
        file.write(b'my correction')
    before = contents(folder)
    assert run(*command.split()) == 2
    assert result in capsys.readouterr().err and contents(folder) == before


def test_somebody_elses_file_is_kept(folder):
    (folder / 'notes.csv').write_text('my notes')
    assert run('recognize', 'best.pth', 'a.mp4', '--out', 'notes.csv') == 0
    assert (folder / 'notes.csv.bak').read_text() == 'my notes'
