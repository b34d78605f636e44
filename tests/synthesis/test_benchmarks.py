"""At toy size the figures mean nothing, but each ratio must be that of its own figures."""

from dataclasses import replace

import pytest

from benchmarks import Options, enroll, pose, synthesis, synthesis_accuracy, synthesis_memory
from mmslr.safety import InputError

TOY = Options(repeats=1, quick=True)


def test_speed_is_held_against_its_budgets():
    rows = synthesis.run(TOY)
    for row, budget in zip(rows, (15, 1), strict=True):
        seconds = 100 * row['clip']['seconds'] / 3
        assert row['ratio'] == pytest.approx(seconds / budget, rel=0.02)


def test_accuracy_is_held_against_its_aims():
    wrist, contact = synthesis_accuracy.run(TOY)
    assert wrist['ratio'] == pytest.approx(wrist['wrist']['mean_cm'] / 5, abs=0.01)
    assert contact['ratio'] == pytest.approx(max(contact['gaps_cm']['nose']) / 1.5, abs=0.01)


def test_memory_is_that_of_the_long_clip_over_the_short():
    (row,) = synthesis_memory.run(TOY)
    assert row['ratio'] == pytest.approx(row['long']['peak_mb'] / row['short']['peak_mb'], abs=0.01)


def test_keypoints_are_timed_against_another_python(tmp_path):
    stand_in = tmp_path / 'python'
    stand_in.write_text("""#!/bin/sh\necho '{"seconds": 60, "hands": 5}'\n""")
    stand_in.chmod(0o755)
    for row in pose.run(replace(TOY, holistic=stand_in)):
        assert row['ratio'] == pytest.approx(60 / row['mmslr']['seconds'], rel=0.02)
        assert (row['holistic_hands'], row['frames']) == (5, 3)
    with pytest.raises(InputError, match='Name a Python'):
        pose.run(replace(TOY, holistic=tmp_path / 'absent'))


def test_enrolling_is_held_against_its_keypoints_and_a_query_against_its_budget():
    enrolling, query = enroll.run(TOY)
    ratio = enrolling['enroll']['seconds'] / enrolling['keypoints']['seconds']
    assert enrolling['ratio'] == pytest.approx(ratio, rel=0.02)
    assert query['ratio'] == pytest.approx(query['added_ms'] / 10, abs=0.01)
