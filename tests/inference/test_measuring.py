"""The scores behind the figures of docs/results.md."""

import runpy

import pytest

from benchmarks._gloss_times import score_timing
from mmslr.structures import Clip
from mmslr.structures.glosses import TimedGloss
from tests.inference.colours import video
from tests.tiny import ROOT, write_rows


def test_timing_scores_of_a_worked_example():
    def sentence(*spans):
        return [TimedGloss(*span, 1.0) for span in spans]

    truth = [sentence(('A', 0, 1), ('B', 1, 2), ('C', 2, 3)), sentence(('D', 3, 4))]
    found = [sentence(('A', 0.2, 1), ('X', 1, 2), ('C', 2.8, 4)), []]
    expected = {'midpoints_inside': 50, 'boundary_error': 0.5, 'segment_f1': 200 / 7}
    assert score_timing(truth, found) == pytest.approx(expected)


def test_the_tool_tells_a_repeat_made_by_joining_from_other_errors(model, tmp_path):
    signs = [
        ('a', '.RRRR', 'RED', 4, 20),
        ('b', 'RRRR', 'RED', 0, 16),
        ('c', 'BBBB', 'BLUE', 0, 16),
    ]
    clips = [Clip(n, gloss, video=video(tmp_path / f'{n}.mp4', s)) for n, s, gloss, *_ in signs]
    rows = [(name, *rest) for name, _, *rest in signs]
    spans = write_rows(tmp_path / 'spans.csv', 'id gloss first_frame end_frame', rows)
    measure = runpy.run_path(str(ROOT / 'tools' / 'measure_recognition.py'))['measure']
    found = measure(model, clips, spans)
    assert found['wer'] == found['wer_at_25_fps'] == found['wer_joined_without_new_repeats'] == 0
    assert found['wer_live'] == 0
    assert found['wer_joined'] == found['wer_live_joined'] == pytest.approx(100 / 3)
    assert found['aligned']['boundary_error'] == pytest.approx(0.16 / 6)
    assert found['false_glosses_per_minute']['confidence>=0.5'] == 0
