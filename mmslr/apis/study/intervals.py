"""How far a row's change from the baseline can be trusted."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev

from scipy.stats import t as student_t

from mmslr.apis.study.table import markdown_table
from mmslr.scoring import Counts, compare_systems

# A run's errors in each source utterance, with all of its views pooled.
Errors = Mapping[str, Counts]


def format_intervals(rows: Mapping[str, Mapping[int, Errors]]) -> str:
    """Markdown, from each row's errors by seed. Every row is paired with the first."""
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
