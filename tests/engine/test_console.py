"""What a training shows, and what it leaves to the log file."""

import json
import re
import shlex
import sys

import pytest

from mmslr.cli.main import main
from mmslr.engine.metrics import WERMetric
from mmslr.safety.notices import Progress, duration, tracked
from tests.engine import quick
from tests.tiny import log_of


def train(corpus, folder, *flags):
    quick.config(corpus, folder).dump(config := folder.with_name('own.py'))
    assert main(['train', str(config), '--data', str(corpus), *flags]) == 0


def test_it_begins_with_corpus_and_plan_and_ends_with_the_best_and_what_to_run(
    corpus, tmp_path, capsys, monkeypatch
):
    folder, scores = tmp_path / "Ana's run", iter([50.0, 20.0, 30.0])
    with monkeypatch.context() as patch:
        patch.setattr(WERMetric, 'compute_metrics', lambda *_: {'wer': next(scores), 'del': 1.0})
        train(corpus, folder)
    printed = capsys.readouterr()
    assert printed.out == f'{folder / "best.pth"}\n'
    expected = [
        r'Corpus: .*manifest.csv. Training on 6 clips of 3 glosses, in 2 views.',
        r'Scoring on 3 clips of the split dev.',
        r'Plan: 3 epochs, in batches of 2, on (the CPU|1 GPU). Results go to .*run.',
        r'The full log is .*\.log',
        r'Epoch 1/3: loss [\d.]+, dev WER 50.0% \(best\), \d+ \w+ left',
        r'Epoch 2/3: loss [\d.]+, dev WER 20.0% \(best\), \d+ \w+ left',
        r'Epoch 3/3: loss [\d.]+, dev WER 30.0%',
        r'Training: 100%, took .*',
        r'Best: dev WER 20.0%, at epoch 2/3.',
        r'Next:',
        r'  mmslr recognize .* VIDEO',
        r'  mmslr test .*',
    ]
    # A slow machine adds lines of progress.
    lines = [x for x in printed.err.splitlines() if not re.match(r'Warning|Training: \d\d?%', x)]
    assert re.fullmatch('\n'.join(expected), '\n'.join(lines)), printed.err
    assert main(shlex.split(lines[-1])[1:]) == 0
    assert 'wer' in json.loads(capsys.readouterr().out)

    assert all(part in log_of(folder) for part in ('Corpus:', 'Epoch(train) [3]', 'del: 1.0000'))
    (scalars,) = folder.glob('*/vis_data/scalars.json')
    records = list(map(json.loads, scalars.read_text().splitlines()))
    assert [record['epoch'] for record in records if 'loss' in record] == [1, 2, 3]

    train(corpus, folder, '--resume', '--verbose')
    log = capsys.readouterr().err
    assert 'mmengine' in log and 'Training: 100%' not in log and 'changes apply' not in log
    train(corpus, folder, '--resume')
    assert 'Best: dev WER 20.0%, at epoch 2/3.' in capsys.readouterr().err


def test_a_log_gets_few_lines_with_the_time_that_is_left(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr('mmslr.safety.notices.monotonic', lambda: now[0])
    progress = Progress('Training', 11_000, done=1000)
    # The first step takes a minute, and the others two seconds.
    for step in range(1001, 11_001):
        now[0] = 60 + 2 * (step - 1001)
        progress.show(step, f'step {step}')
    progress.finish()
    text = capsys.readouterr().err
    _, second, *others, last = text.splitlines()
    assert second == 'Training: 9%, step 1016, 5 h 33 min left'
    assert last == 'Training: 100%, took 5 h 34 min'
    assert 30 < len(others) < 100 and '\r' not in text


def test_a_terminal_gets_a_bar_that_leaves_no_trace(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, 'isatty', lambda: True)
    progress = Progress('Training', 4)
    progress.show(1, 'epoch 1/2')
    progress.close()
    text = capsys.readouterr().err
    assert 'Training:   0% |' in text and '\n' not in text and text.endswith(' \r')


def test_a_loop_writes_only_whole_lines_into_a_log(capsys, monkeypatch):
    monkeypatch.setattr('mmslr.safety.notices._FIRST_LINE', 0)
    assert list(tracked('abc', 'Finding keypoints', 4, done=1)) == ['a', 'b', 'c']
    assert capsys.readouterr().err == 'Finding keypoints: 50%, 2 of 4\n'


def test_a_bar_may_be_titled_with_any_file_name(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, 'isatty', lambda: True)
    assert list(tracked('a', '{take}.mp4', 1)) == ['a']
    assert '{take}.mp4:   0% |' in capsys.readouterr().err


@pytest.mark.parametrize(
    ('seconds', 'text'), [(0.2, '1 s'), (99, '99 s'), (100, '2 min'), (3599, '1 h 0 min')]
)
def test_a_duration(seconds, text):
    assert duration(seconds) == text
