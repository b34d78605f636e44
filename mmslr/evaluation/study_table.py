"""A study's results in the layout of the paper's Table 3, with confidence intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mean, stdev
from typing import Any

from scipy.stats import t as student_t

from mmslr.evaluation.significance import compare_systems
from mmslr.evaluation.wer import Counts
from mmslr.safety import InputError
from mmslr.structures import FRONT

Metrics = Mapping[str, Any]

_GROUPS = {'large': ('R90', 'L60'), 'small': ('R45', 'L30'), 'pitch': ('D30', 'U30')}

# A run's errors in each source utterance, with all of its views pooled.
Errors = Mapping[str, Counts]


@dataclass
class Row:
    """A config's results, with one entry for each seed in every list.

    ``metrics`` and ``sweeps`` are those of the scored split and of its yaw sweep, if there is one.
    ``histories`` have the dev metrics of each epoch.
    """

    name: str
    seeds: list[int] = field(default_factory=list)
    metrics: list[Metrics] = field(default_factory=list)
    histories: list[list[Metrics]] = field(default_factory=list)
    sweeps: list[Metrics] = field(default_factory=list)


def require_comparable(scored: Mapping[str, tuple[str, object]]) -> None:
    """Refuse runs that differ in their protocol, or in whatever identifies their clips."""
    (first, (protocol, clips)), *others = scored.items()
    for name, (other_protocol, other_clips) in others:
        if other_protocol != protocol:
            raise InputError(
                f'{first} is scored under the protocol {protocol} and {name} under '
                f'{other_protocol}, so their WERs do not compare. Give them one protocol.'
            )
        if other_clips != clips:
            raise InputError(
                f'{first} and {name} are scored on different clips or references, so their WERs '
                'do not compare. Give them one corpus with --data, or study them apart.'
            )


def format_table(rows: Sequence[Row], subject: str, unseen_views: Sequence[str] = ()) -> str:
    """Markdown, with each change taken from the first row. Views that the split lacks are left out.

    Rows with a yaw sweep also get their mean WER over ``unseen_views``.
    """
    (names, *figures), caption = table_columns(rows, subject, unseen_views)
    names = [name.replace('|', r'\|') for name in names]
    return f'{markdown_table([names, *figures])}\n\n{caption}'


def table_columns(
    rows: Sequence[Row], subject: str, unseen_views: Sequence[str] = ()
) -> tuple[list[list[str]], str]:
    """The study table's columns, each with its title first, and its caption, as plain text."""
    require_comparable(
        {
            f'{row.name} (seed {seed})': (metrics['protocol'], metrics['split_hash'])
            for row in rows
            for seed, metrics in zip(row.seeds, row.metrics, strict=True)
        }
    )
    baseline = rows[0]
    columns = [['Config', *(row.name for row in rows)]]
    groups = {'': ('All',), **_GROUPS, FRONT: (FRONT,)}
    for group, views in groups.items():
        keys = {view: 'wer' if view == 'All' else f'wer/{view}' for view in views}
        keys = {view: key for view, key in keys.items() if key in baseline.metrics[0]}
        for view, key in keys.items():
            columns.append(_spread_column(view, [_means(row.metrics, [key]) for row in rows]))
        if keys:
            averages = [_means(row.metrics, list(keys.values())) for row in rows]
            columns.append(_change_column(f'Δ {group}' if group in _GROUPS else 'Δ', averages))
    if baseline.sweeps:
        unseen = [_means(row.sweeps, [f'wer/{view}' for view in unseen_views]) for row in rows]
        columns += [_spread_column('Unseen', unseen), _change_column('Δ', unseen)]

    seeds = ', '.join(map(str, baseline.seeds))
    summary = 'mean ± standard deviation over seeds' if len(baseline.seeds) > 1 else 'seed'
    caption = (
        f'WER in percent on the {subject}, protocol {baseline.metrics[0]["protocol"]}: '
        f'{summary} {seeds}. Δ is the change from {baseline.name}.'
    )
    return columns, caption


def markdown_table(columns: Sequence[Sequence[str]]) -> str:
    """Each column starts with its title. The first is aligned left, and the others right."""
    padded = []
    for index, (title, *cells) in enumerate(columns):
        width = max(3, *map(len, [title, *cells]))
        rule, align = ('-' * (width - 1) + ':', str.rjust) if index else ('-' * width, str.ljust)
        padded.append([align(cell, width) for cell in [title, rule, *cells]])
    return '\n'.join(f'| {" | ".join(line)} |' for line in zip(*padded, strict=True))


def format_intervals(rows: Mapping[str, Mapping[int, Errors]]) -> str:
    """A Markdown table of 95% intervals of each row's change from the first row.

    ``rows`` holds each row's errors by seed.
    """
    (first, baseline), *others = rows.items()
    lines = [['Config', 'Δ All', 'Over sentences', 'Over seeds']]
    for name, runs in others:
        pairs = [(runs[seed], baseline[seed]) for seed in runs]
        changes = [_wer(run) - _wer(base) for run, base in pairs]
        cells = [f'{mean(changes):+.1f}', _over_sentences(pairs), _over_seeds(changes)]
        lines.append([name.replace('|', r'\|'), *cells])
    caption = (
        f'95% intervals of the change from {first}. Over sentences: a paired bootstrap, which '
        "takes these trained models as given. Over seeds: Student's t of each seed's change, "
        'which takes these sentences as given.'
    )
    return f'{markdown_table(list(zip(*lines, strict=True)))}\n\n{caption}'


def _means(runs: Sequence[Metrics], keys: Sequence[str]) -> list[float]:
    return [mean(metrics[key] for key in keys) for metrics in runs]


def _spread_column(title: str, rows: Sequence[Sequence[float]]) -> list[str]:
    spreads = (f' ± {stdev(values):.1f}' if len(values) > 1 else '' for values in rows)
    return [title, *(f'{mean(v):.1f}{spread}' for v, spread in zip(rows, spreads, strict=True))]


def _change_column(title: str, rows: Sequence[Sequence[float]]) -> list[str]:
    return [title, '', *(f'{mean(values) - mean(rows[0]):+.1f}' for values in rows[1:])]


def _wer(errors: Errors) -> float:
    return Counts.pool(errors.values()).wer


def _over_sentences(pairs: Sequence[tuple[Errors, Errors]]) -> str:
    # A sentence is drawn with all its seeds, which are no more independent than its views.
    both = [(source, run[source], base[source]) for run, base in pairs for source in base]
    return _span(*compare_systems(*zip(*both, strict=True)).interval)


def _over_seeds(changes: Sequence[float]) -> str:
    if len(changes) < 2:
        return ''
    margin = student_t.ppf(0.975, len(changes) - 1) * stdev(changes) / len(changes) ** 0.5
    return _span(mean(changes) - margin, mean(changes) + margin)


def _span(low: float, high: float) -> str:
    return f'{low:+.1f} to {high:+.1f}'
