"""``mmslr test`` with an ensemble of continuous models, and with pooled cameras."""

import json
from dataclasses import replace

import numpy as np
import pytest

from mmslr.apis import load_recognizer
from mmslr.checkpoints import read_checkpoint, write_checkpoint
from mmslr.cli.main import main
from mmslr.evaluation.predictions import read_predictions
from mmslr.generated import CorpusSpec
from mmslr.generated.corpus import Studio
from mmslr.generated.script import utterance
from mmslr.media import ArrayFrames
from mmslr.recognition.pooling import weigh_cameras
from mmslr.structures import Clip, DataSpec, View, read_manifest
from tests.inference.colours import video, write_colour_model
from tests.tiny import write_rows

CAMERAS = [
    ('1', 'RED GREEN', 'Front', '.y...G..'),
    ('1', 'RED GREEN', 'R45', '..R...c.'),
    ('1', 'RED GREEN', 'L30', '.y...c..'),
    ('2', 'BLUE', 'Front', '..B.'),
]


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp('pooling')
    rows = []
    for source, gloss, view, script in CAMERAS:
        name = video(folder / f'{source}{view}.mp4', script)
        rows.append([name.stem, name.name, gloss, 'test', view, source])
    write_rows(folder / 'manifest.csv', 'id video gloss split view source', rows)
    write_colour_model(folder / 'right.pth')
    write_colour_model(folder / 'swapped.pth', ('BLUE', 'GREEN', 'RED'), fps=12.5)
    return folder


def score(folder, work_dir, *arguments):
    assert run('test', *arguments, '--data', folder / 'manifest.csv', '--work-dir', work_dir) == 0
    sentences = {row.id: ' '.join(row.hypothesis) for row in read_predictions(work_dir)[0]}
    return json.loads((work_dir / 'metrics.json').read_text()), sentences


def test_cameras_that_each_miss_a_gloss_are_right_together(folder, tmp_path):
    _, alone = score(folder, tmp_path, folder / 'right.pth')
    assert (alone['1Front'], alone['1R45']) == ('GREEN GREEN', 'RED BLUE')
    metrics, pooled = score(folder, tmp_path, folder / 'right.pth', '--cameras')
    assert pooled == {'1Front': 'RED GREEN', '2Front': 'BLUE'}
    assert {key: metrics[key] for key in metrics if 'wer' in key} == {'wer': 0, 'wer/Pooled': 0}
    _, chosen = score(folder, tmp_path, folder / 'right.pth', '--cameras', 'L30', 'R45')
    assert chosen == {'1L30': 'RED BLUE'}


@pytest.mark.parametrize(('weights', 'gloss'), [((9, 1), 'BLUE'), ((1, 9), 'RED'), ((0, 1), 'RED')])
def test_the_heavier_member_decides(folder, tmp_path, weights, gloss):
    members, both = (folder / 'right.pth', folder / 'swapped.pth'), tmp_path / 'both.pth'
    assert run('ensemble', *members, '--weights', *weights, '--save', both) == 0
    assert score(folder, tmp_path, both)[1]['2Front'] == gloss


def test_an_ensemble_config_pools_cameras_too(folder, tmp_path):
    entry = {'checkpoint': str(folder / 'right.pth')}
    config = tmp_path / 'twins.py'
    config.write_text(
        f"_base_ = 'mmslr::_base_/continuous_ensemble.py'\n"
        f'model = dict(members=dict(a={entry}, b={entry}))\ntest_dataloader = dict(num_workers=0)'
    )
    assert score(folder, tmp_path, config, '--cameras')[0]['wer'] == 0


@pytest.mark.parametrize(
    ('command', 'message'),
    [
        ('test right.pth --data manifest.csv --cameras Front', 'No utterance has several'),
        ('test right.pth --data manifest.csv --cameras Front R90', 'No clip has the view "R90"'),
        ('ensemble right.pth swapped.pth', 'add --save'),
        ('ensemble right.pth --save a.pth', 'two checkpoints or more'),
        ('ensemble right.pth swapped.pth --weights 1 --save a.pth', 'one weight for each of the 2'),
        ('ensemble right.pth swapped.pth --weights 0 0 --save a.pth', 'not all 0'),
        ('ensemble right.pth swapped.pth --save right.pth', 'is an input'),
    ],
)
def test_mistakes_get_a_message(folder, monkeypatch, capsys, command, message):
    monkeypatch.chdir(folder)
    assert run(*command.split()) == 2
    assert message in capsys.readouterr().err


def scored(path, out, **wers):
    """A copy of a checkpoint whose run had these dev WERs."""
    history = [{'wer': 50, **{f'wer/{view}': wer for view, wer in wers.items()}}]
    write_checkpoint(out, replace(read_checkpoint(path), meta={'history': history}))
    return out


@pytest.mark.parametrize(
    ('front', 'right', 'sentence'),
    [(5, 40, 'GREEN GREEN'), (40, 5, 'RED BLUE'), (9, 9, 'RED GREEN')],
)
def test_the_camera_whose_view_dev_read_best_decides(folder, tmp_path, front, right, sentence):
    model = scored(folder / 'right.pth', tmp_path / 'a.pth', Front=front, R45=right)
    assert score(folder, tmp_path, model, '--cameras', 'Front', 'R45')[1]['1Front'] == sentence
    assert run('ensemble', model, model, '--save', tmp_path / 'both.pth') == 0
    assert run('export', model, '--out', tmp_path / 'a.onnx') == 0
    cameras = read_manifest(folder / 'manifest.csv').clips[:2]
    for name in ('a.pth', 'a.onnx', 'both.pth'):
        result = load_recognizer(tmp_path / name, 'cpu')(cameras, cameras=True)
        assert result.pred_glosses == tuple(sentence.split())


def test_bare_videos_are_weighed_by_the_angle_of_their_fit():
    studio = Studio(utterance(CorpusSpec(), 'test', 0), size=224)
    films = [ArrayFrames(np.stack(list(studio.pictures(View(yaw)))), 12) for yaw in (-60, 0)]
    spec = DataSpec((), view_errors={'Front': 18, 'R45': 28, 'L60': 38})
    side, front = weigh_cameras([Clip('a'), Clip('b')], spec, films)
    assert front == 1 and side <= 0.5**10
