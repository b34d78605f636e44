"""A study's curves: the mean over seeds as a line, and their range as a band."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mmslr.safety import atomic_path, replacing
from mmslr.structures import View

Metrics = Mapping[str, Any]
# For each name and each of its seeds, WER by position on the horizontal axis.
Curves = Mapping[str, Sequence[Mapping[float, float]]]


def plot_wer_by_epoch(
    path: Path, histories: Mapping[str, Sequence[Sequence[Metrics]]], title: str
) -> Figure:
    """The paper's Figure 4(c), from each name's dev history for each seed."""
    curves = {
        name: [{entry['epoch']: entry['wer'] for entry in history} for history in seeds]
        for name, seeds in histories.items()
    }
    figure, axes = _draw(curves, title, 'Epoch')
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _save(figure, path)


def plot_wer_by_yaw(path: Path, metrics: Mapping[str, Sequence[Metrics]], title: str) -> Figure:
    """From each name's metrics for each seed, on views that differ only in yaw."""
    curves = {name: [_by_yaw(run) for run in seeds] for name, seeds in metrics.items()}
    figure, axes = _draw(curves, title, "Camera yaw in degrees, toward the signer's right")
    axes.set_xticks(sorted({yaw for seeds in curves.values() for yaw in seeds[0]}))
    return _save(figure, path)


def _by_yaw(metrics: Metrics) -> dict[float, float]:
    views = {key.removeprefix('wer/'): metrics[key] for key in metrics if key.startswith('wer/')}
    return {View.parse(view).yaw: wer for view, wer in views.items() if view != 'side'}


def _draw(curves: Curves, title: str, label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 4.2), layout='constrained')
    axes = figure.subplots()
    lines = []
    for seeds in curves.values():
        places = sorted(seeds[0])
        wers = np.array([[curve[place] for place in places] for curve in seeds])
        lines += axes.plot(places, wers.mean(axis=0), marker='o', markersize=3)
        low, high, colour = wers.min(axis=0), wers.max(axis=0), lines[-1].get_color()
        axes.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.set(title=title, xlabel=label, ylabel='WER (%)')
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    for text in figure.legend(lines, list(curves), loc='outside right upper').get_texts():
        text.set_parse_math(False)
    return figure, axes


def _save(figure: Figure, path: Path) -> Figure:
    with replacing(path), atomic_path(path) as partial:
        figure.savefig(partial, dpi=100)
    return figure
