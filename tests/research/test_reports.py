"""The report of a training, and of a test on isolated signs."""

import json
import shutil

import numpy as np
import pytest

from mmslr.cli.main import main
from mmslr.engine.work_dir import read_steps
from mmslr.evaluation.accuracy import IsolatedResults
from mmslr.evaluation.plots import Training, plot_curves
from mmslr.evaluation.score_files import Scores
from tests.engine import quick
from tests.tiny import read_json
from tests.visualization.browser import CHROMIUM, browse

SCRIPT = '<script>window.ran=1</script>'


def test_a_training_folder_gets_its_curves_and_its_teachers(tiny_run, tmp_path, capsys):
    page, plot = tmp_path / 'a.html', tmp_path / 'curves.pdf'
    assert main(['report', str(tiny_run), '--out', str(page), '--plot', str(plot)]) == 0
    assert capsys.readouterr().out.split() == [str(page), str(plot)]
    assert plot.read_bytes().startswith(b'%PDF')
    text = ' '.join(page.read_text().split())
    for name, folder in (('student', tiny_run), ('teacher', tiny_run / 'teacher')):
        best = min(entry['wer'] for entry in read_json(folder / 'run.json')['history'])
        assert f"{name}'s training has finished. Its best dev WER is <b>{best:.2f}%" in text
    assert main(['report', str(tiny_run), '--out', str(page), '--protocol', 'vac']) == 2


def test_the_curves_are_those_of_the_last_start_and_what_it_resumed(tmp_path):
    corpus = quick.write_corpus(tmp_path / 'corpus')
    quick.train(corpus, tmp_path / 'whole')
    whole = read_steps(tmp_path / 'whole')
    assert [(step['epoch'], step['iter']) for step in whole] == [(1, 3), (2, 6), (3, 9)]

    run = tmp_path / 'run'
    quick.train(corpus, run, default_hooks__logger__interval=1, randomness__seed=1)
    # A log's folder is named by the second, which these runs could share.
    shutil.move(next(run.glob('2*')), run / '1999')
    quick.train(corpus, run)
    assert [step['loss'] for step in read_steps(run)] == [step['loss'] for step in whole]
    quick.train(corpus, run, resume=str(run / 'epoch_1.pth'))
    with max(run.glob('*/vis_data/scalars.json')).open('a') as log:
        log.write('{"loss": 1.')
    assert [step['iter'] for step in read_steps(run)] == [3, 6, 9]


def test_the_plots_hold_the_figures():
    steps = [
        {'epoch': epoch, 'iter': step, 'loss': 10 - step, 'lr': 0.1}
        for epoch, step in ((1, 2), (1, 4), (2, 6), (2, 8))
    ]
    history = [{'epoch': 1, 'acc/top1': 0.5}, {'epoch': 2, 'acc/top1': 0.25}]
    losses, scores, rates = plot_curves([Training('model', steps, history, True)]).axes
    assert losses.lines[0].get_xydata().tolist() == [[0.5, 8], [1, 6], [1.5, 4], [2, 2]]
    assert [line.get_xydata().tolist() for line in scores.lines] == [[[1, 50], [2, 25]], [[1, 50]]]
    assert set(rates.lines[0].get_ydata()) == {0.1}


def test_a_run_with_no_log_still_has_its_dev_curve(tmp_path):
    record = {'history': [{'epoch': 0, 'iter': 50, 'wer': 12.5}]}
    (tmp_path / 'run.json').write_text(json.dumps(record))
    assert main(['report', str(tmp_path)]) == 0
    text = ' '.join((tmp_path / 'report.html').read_text().split())
    assert 'has not finished. Its best dev WER is <b>12.50%</b>, at iteration 50' in text


@pytest.fixture
def signs(tmp_path):
    """Of four labelled clips, both from the front and one from the side are right."""
    scores = Scores(
        ids=['a', 'b', 'c', 'd', 'unlabelled'],
        glosses=['BALL (ROUND)', SCRIPT],
        probabilities=np.array([[0.9, 0.1], [0.2, 0.8], [0.4, 0.6], [0.7, 0.3], [0.5, 0.5]]),
        references=['BALL (ROUND)', SCRIPT, 'BALL (ROUND)', 'BALL (ROUND)', ''],
        groups={'view': ['Front', 'Front', 'R_45', 'R_45', 'Front'], 'subset': [''] * 5},
        split='test',
        modality='rgb',
    )
    IsolatedResults(scores).write(tmp_path)
    assert main(['report', str(tmp_path)]) == 0
    return tmp_path


def test_an_isolated_test_has_a_page_and_a_table(signs, capsys):
    page = (signs / 'report.html').read_text()
    assert 'Top-1 75.00%' in page and 'mean over glosses 83.33%' in page
    assert page.count('<script>') == 1 and 'unlabelled' not in page
    table = (signs / 'table.tex').read_text()
    assert r'top1/R\_45' in table and 'model & 75.00 & 100.00 & 83.33 & 100.00 & 50.00' in table
    assert main(['report', str(signs), '--plot', str(signs / 'a.png')]) == 2
    assert 'no curves' in capsys.readouterr().err


@pytest.mark.skipif(not CHROMIUM, reason='needs chromium on the PATH')
def test_the_isolated_page_in_a_real_browser(signs):
    (signs / 'run.json').write_text(json.dumps({'history': [{'epoch': 1, 'acc/top1': 0.5}]}))
    assert main(['report', str(signs)]) == 0
    with browse(signs / 'profile') as page:
        page.open(signs / 'report.html')

        def texts(selector):
            return page.run(f'[...document.querySelectorAll("{selector}")].map((e) => e.innerText)')

        assert texts('.groups td:nth-child(-n+2)') == ['Front', '100.00', 'R_45', '50.00']
        assert texts('.confusions td') == ['BALL (ROUND)', SCRIPT, '1', '3']
        assert texts('#shown') == ['4 of 4 clips, top-1 75.00%']
        page.run('document.querySelector(".confusions td button").click()')
        assert texts('#shown') == ['1 of 4 clips, top-1 0.00%']
        assert page.run('[window.ran, document.images[0].naturalWidth > 0]') == [None, True]
        assert not {'Runtime.exceptionThrown', 'Log.entryAdded'} & {
            e['method'] for e in page.events
        }
