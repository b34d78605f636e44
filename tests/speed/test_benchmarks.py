"""That each benchmark runs, and that its baseline is the same model. No time is asserted."""

import json

import pytest
import torch

from benchmarks import Options, _timing, decode, scaling, train_memory
from benchmarks._plain import PlainRecognizer, pad_batch, plain_loss
from benchmarks._timing import row, time_interleaved
from mmslr.models.losses import SSDLoss
from tests.models.builders import labelled, recognizer
from tools import benchmark

_PLAIN_NAMES = {
    'backbone.': 'resnet.',
    'necks.stage3.TMENeck.': 'tme.0.',
    'necks.stage4.TMENeck.': 'tme.1.',
    'temporal_conv.convs.0.': 'conv.0.',
    'temporal_conv.norms.0.': 'conv.1.',
    'temporal_conv.convs.1.': 'conv.4.',
    'temporal_conv.norms.1.': 'conv.5.',
    'temporal_model.rnn.': 'lstm.',
    'head.classifier.weight': 'classifier',
}


@torch.no_grad()
def test_the_plain_baseline_is_the_same_model_with_the_same_loss():
    neck = {'type': 'TMENeck', 'alpha': 0.7}
    ours = recognizer(backbone={'type': 'FrameResNet'}, neck=neck, edge_copies='frames')
    ours.float().eval().head.losses.append(SSDLoss())
    plain = PlainRecognizer(4, with_tme=True, width=8).eval()
    plain.load_state_dict(
        {
            key.replace(old, new): weights
            for key, weights in ours.state_dict().items()
            for old, new in _PLAIN_NAMES.items()
            if key.startswith(old)
        }
    )
    clip = torch.randint(256, (10, 40, 40, 3), dtype=torch.uint8)
    outputs = ours(**ours.data_preprocessor({'inputs': [clip]}))
    heads = plain(*pad_batch([clip]))
    torch.testing.assert_close(heads, outputs[:2], rtol=1e-4, atol=1e-6)
    (sample,) = labelled([1, 2])
    sample.teacher_logits = torch.randn(3, 4)
    loss = plain_loss(heads, outputs.lengths, [sample.gt_label], sample.teacher_logits[None])
    torch.testing.assert_close(loss, sum(ours.head.loss(outputs, [sample]).values()))


@pytest.mark.parametrize(
    'name', ['train', 'train-memory', 'infer', 'load', 'decode', 'balance', 'scaling']
)
def test_it_prints_its_rows_as_json(name, capsys, monkeypatch):
    if name == 'decode':
        pytest.importorskip('flashlight.lib.text')
    monkeypatch.setattr(_timing.gc, 'collect', lambda: 0)
    # Each new process would import everything again.
    for module in (scaling, train_memory):
        monkeypatch.setattr(module, 'in_new_process', lambda function, *args: function(*args))
    assert benchmark.main([name, '--quick', '--json', '--repeats', '1']) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows[0]['name'].startswith(name)
    for each in rows:
        assert each['ratio'] == pytest.approx(_ratio_of_figures(each), rel=0.02, abs=0.006)


def _ratio_of_figures(row):
    """What each benchmark says that it compares."""
    name = row['name']
    if name.startswith('balance'):
        return row['mmslr']['slowest']
    if name.startswith('decode') and name != 'decode-lm':
        return row['peer']['ms_per_clip'] / row['mmslr']['ms_per_clip']
    figure = 'peak_mb' if name.endswith('memory') else 'seconds'
    if name.startswith('scaling'):
        return row['long'][figure] / row['short'][figure]
    speedup = row['plain'][figure] / row['mmslr'][figure]
    return 1 / speedup if name in ('train-memory', 'decode-lm') else speedup


def test_start_times_both_commands(capsys):
    assert benchmark.main(['start', '--quick', '--json', '--repeats', '1']) == 0
    (found,) = json.loads(capsys.readouterr().out)
    assert found['ratio'] == pytest.approx(found['onnx']['seconds'] / 2, abs=0.001)
    assert len(found['checkpoint']['runs']) == 1


def test_segment_runs_the_command_on_a_looped_video(capsys):
    assert benchmark.main(['segment', '--quick', '--json']) == 0
    speed, memory = json.loads(capsys.readouterr().out)
    assert speed['ratio'] == pytest.approx(speed['seconds'] / speed['video_seconds'], abs=0.06)
    assert min(memory['peak_mb_by_half']) > 20


def test_search_runs_the_command_on_long_and_short_files(capsys):
    assert benchmark.main(['search', '--quick', '--json']) == 0
    long, short, memory = json.loads(capsys.readouterr().out)
    assert (long['files'], short['files']) == (2, 4)
    assert long['ratio'] == pytest.approx(long['time']['seconds'] / 5, abs=0.01)
    assert memory['ten']['peak_mb'] > 20


def test_one_that_cannot_run_costs_the_others_nothing(capsys, monkeypatch):
    monkeypatch.setattr(decode, 'find_spec', lambda name: None)
    assert benchmark.main(['decode', 'balance', '--quick']) == 2
    printed = capsys.readouterr()
    assert 'decode was not measured' in printed.err and 'pip install' in printed.err
    assert printed.out.splitlines()[1].split()[0] == 'balance'


@pytest.mark.parametrize('flags', [['trian'], ['--repeats', '0'], ['--video', 'nowhere.mp4']])
def test_a_mistake_is_named(flags, capsys):
    with pytest.raises(SystemExit) as stop:
        benchmark.main(flags)
    assert stop.value.code == 2
    assert flags[0] in capsys.readouterr().err.splitlines()[-1]


def test_jobs_take_turns_and_the_median_counts(monkeypatch):
    order, durations = [], {'a': iter([9, 1, 7, 2]), 'b': iter([9, 4, 4, 90])}
    monkeypatch.setattr(_timing, '_clock', lambda _: sum(seconds for _, seconds in order))
    monkeypatch.setattr(_timing.gc, 'collect', lambda: 0)
    jobs = {name: lambda name=name: order.append((name, next(durations[name]))) for name in 'ab'}
    timings = time_interleaved(jobs, Options(repeats=3))
    assert ''.join(name for name, _ in order) == 'abababab'
    assert (timings['a'].seconds, timings['b'].seconds) == (2, 4)


def test_a_target_is_a_floor_or_a_ceiling():
    assert row('a', 2, 1.5)['met'] and not row('a', 2, 1.5, at_most=True)['met']
