"""At toy size the figures mean nothing, but each ratio must be that of its own figures."""

import pytest

from mmslr.benchmarks import Options, synthesis, synthesis_accuracy, synthesis_memory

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
