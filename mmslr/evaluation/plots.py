"""Plots of a training's losses, dev scores and learning rate, and of a study's WER."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from mmslr.safety import atomic_path, replacing
from mmslr.structures import View

Metrics = Mapping[str, Any]
# For each name and each of its seeds, WER by position on the horizontal axis.
Curves = Mapping[str, Sequence[Mapping[float, float]]]


# By key: its name in a plot, and the factor that makes it a percentage.
_SCORES = {
    'wer': ('WER', 1),
    'wer/side': ('WER, side views', 1),
    'del': ('deletions', 1),
    'ins': ('insertions', 1),
    'acc/top1': ('top-1', 100),
    'acc/top1/side': ('top-1, side views', 100),
    'acc/top5': ('top-5', 100),
}


class Training(NamedTuple):
    """``steps`` are the log's records, and ``history`` has the dev metrics of each validation."""

    name: str
    steps: Sequence[Metrics]
    history: Sequence[Metrics]
    is_finished: bool

    @property
    def unit(self) -> str:
        by_iteration = any('epoch' not in step for step in self.steps)
        return 'iter' if by_iteration or any('iter' in e for e in self.history) else 'epoch'

    @property
    def scores(self) -> dict[str, dict[int, float]]:
        """By name, the dev scores in percent at each epoch or iteration. The main one is first."""
        found = {
            name: {e[self.unit]: factor * e[key] for e in self.history if {key, self.unit} <= {*e}}
            for key, (name, factor) in _SCORES.items()
        }
        return {name: values for name, values in found.items() if values}

    @property
    def best(self) -> tuple[str, int, float] | None:
        """The main score's name, best epoch or iteration, and value. A tie goes to the later."""
        for name, values in self.scores.items():
            moment = (min if name == 'WER' else max)(reversed(values), key=values.__getitem__)
            return name, moment, values[moment]
        return None


def plot_curves(trainings: Sequence[Training]) -> Figure:
    """A row for each training: its losses, dev scores and learning rate."""
    figure = Figure(figsize=(13, 3.5 * len(trainings)), layout='constrained')
    for training, row in zip(
        trainings, figure.subplots(len(trainings), 3, squeeze=False), strict=True
    ):
        losses, scores, rates = row
        _plot_losses(losses, training)
        _plot_scores(scores, training)
        _plot_logged(rates, training, [key for key in _keys(training) if key == 'lr'])
        rates.ticklabel_format(axis='y', style='sci', scilimits=(0, 0))
        rates.set_ylim(bottom=0)
        for axes, title in zip(
            row, ('training loss', 'dev split (%)', 'learning rate'), strict=True
        ):
            whose = f'{training.name}: {title}' if len(trainings) > 1 else title
            axes.set_title(whose[0].upper() + whose[1:])
            axes.set_xlabel('Epoch' if training.unit == 'epoch' else 'Iteration')
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
            axes.set_xlim(left=0)
            axes.grid(alpha=0.3)
            if not axes.lines:
                axes.text(0.5, 0.5, 'Not recorded', ha='center', transform=axes.transAxes)
                axes.set(xticks=[], yticks=[])
    return figure


def _keys(training: Training) -> list[str]:
    return list(dict.fromkeys(key for step in training.steps for key in step))


def _plot_losses(axes: Axes, training: Training) -> None:
    terms = [key for key in _keys(training) if 'loss' in key and key != 'loss']
    # A lone term is the total.
    _plot_logged(axes, training, ['loss', *terms] if len(terms) > 1 else ['loss'])
    totals = [step['loss'] for step in training.steps]
    if totals and 0 < 10 * min(totals) < max(totals):
        axes.set_yscale('log', nonpositive='mask')
        axes.yaxis.set_major_formatter('{x:g}')
        axes.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=True))
    if len(terms) > 1:
        for text in axes.legend(frameon=False).get_texts():
            text.set_parse_math(False)


def _plot_logged(axes: Axes, training: Training, keys: Sequence[str]) -> None:
    if not training.steps:
        return
    moments = np.array([step['iter'] for step in training.steps], float)
    if training.unit == 'epoch':
        # An epoch's last step is always logged.
        ends = {step['epoch']: step['iter'] for step in training.steps}
        moments = np.interp(moments, [0, *ends.values()], [0, *ends])
    for key in keys:
        values = [step.get(key, np.nan) for step in training.steps]
        axes.plot(moments, values, label=key, marker='.' if len(values) < 40 else None)


def _plot_scores(axes: Axes, training: Training) -> None:
    for name, values in training.scores.items():
        axes.plot(list(values), list(values.values()), label=name, marker='.')
    if best := training.best:
        _, moment, score = best
        ring = {'marker': 'o', 'markersize': 10, 'fillstyle': 'none', 'color': 'black'}
        axes.plot(moment, score, linestyle='', label=f'best, {score:.1f}', **ring)  # type: ignore[arg-type]
        axes.set_ylim(bottom=0)
        axes.legend(frameon=False)


def plot_wer_by_epoch(
    path: Path, histories: Mapping[str, Sequence[Sequence[Metrics]]], title: str
) -> Figure:
    """The paper's Figure 4(c), from each name's dev history for each seed."""
    curves = {
        name: [{entry['epoch']: entry['wer'] for entry in history} for history in seeds]
        for name, seeds in histories.items()
    }
    figure, axes = _plot_seeds(curves, title, 'Epoch')
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _save(figure, path)


def plot_wer_by_yaw(path: Path, metrics: Mapping[str, Sequence[Metrics]], title: str) -> Figure:
    """WER against the camera's yaw, from each name's metrics for each seed on a yaw sweep."""
    curves = {name: [_by_yaw(run) for run in seeds] for name, seeds in metrics.items()}
    figure, axes = _plot_seeds(curves, title, "Camera yaw in degrees, toward the signer's right")
    axes.set_xticks(sorted({yaw for seeds in curves.values() for yaw in seeds[0]}))
    return _save(figure, path)


def _by_yaw(metrics: Metrics) -> dict[float, float]:
    views = {key.removeprefix('wer/'): metrics[key] for key in metrics if key.startswith('wer/')}
    return {View.parse(view).yaw: wer for view, wer in views.items() if view != 'side'}


def _plot_seeds(curves: Curves, title: str, label: str) -> tuple[Figure, Axes]:
    """The mean over seeds as a line, and their range as a band."""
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
