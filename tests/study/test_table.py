import pytest
from scipy.stats import ttest_rel

from mmslr.evaluation.plots import plot_wer_by_epoch, plot_wer_by_yaw
from mmslr.evaluation.study_table import Row, format_intervals, format_table
from mmslr.evaluation.wer import Counts
from mmslr.safety import InputError

KEYS = ['wer', *(f'wer/{view}' for view in ['R90', 'L60', 'R45', 'L30', 'D30', 'U30', 'Front'])]


def metrics(*wers, protocol='plain', split_hash='a'):
    return dict(zip(KEYS, wers, strict=False), protocol=protocol, split_hash=split_hash)


def cells(table):
    lines = [line for line in table.splitlines() if line.startswith('|')]
    return [[cell.strip() for cell in line.split('|')[1:-1]] for line in lines]


def test_the_papers_wers_give_the_papers_changes():
    baseline = Row(
        'baseline', [0], [metrics(37.73, 58.04, 50.73, 53.91, 52.52, 55.05, 52.1, 22.99)]
    )
    both = Row('both', [0], [metrics(33.43, 53.21, 43.05, 46.55, 46.23, 42.49, 44.88, 21.79)])
    titles, _, _, row = cells(format_table([baseline, both], 'test split'))
    assert (
        ','.join(titles) == 'Config,All,Δ,R90,L60,Δ large,R45,L30,Δ small,D30,U30,Δ pitch,Front,Δ'
    )
    changes = [cell for title, cell in zip(titles, row, strict=True) if 'Δ' in title]
    assert changes == ['-4.3', '-6.3', '-6.8', '-9.9', '-1.2']


def test_seeds_give_a_mean_and_a_sample_deviation():
    sweeps = [{'wer/L90': 40, 'wer/R15': wer, 'wer/R90': 99} for wer in (0, 2, 4)]
    row = Row('only', [0, 1, 2], [metrics(10), metrics(12), metrics(17)], sweeps=sweeps)
    titles, _, values = cells(format_table([row], 'test split', ['L90', 'R15']))
    assert titles == ['Config', 'All', 'Δ', 'Unseen', 'Δ']
    assert values == ['only', '13.0 ± 3.6', '', '21.0 ± 1.0', '']


@pytest.mark.parametrize(
    ('change', 'message'),
    [({'protocol': 'phoenix2014t'}, 'one protocol'), ({'split_hash': 'b'}, 'different clips')],
)
def test_unlike_scores_are_not_compared(change, message):
    rows = [Row('a', [0], [metrics(1)]), Row('b', [0], [metrics(2, **change)])]
    with pytest.raises(InputError, match=message):
        format_table(rows, 'test split')


def errors(*counts):
    """Sentences of ten glosses each."""
    return {f'sentence {index}': Counts(count, 0, 0, 10) for index, count in enumerate(counts)}


def test_a_gain_in_every_sentence_is_certain_over_sentences_and_not_over_seeds():
    baseline = {0: errors(9, 5), 1: errors(8, 4), 2: errors(7, 6)}
    variant = {2: errors(3, 2), 0: errors(8, 4), 1: errors(7, 3)}
    low, high = ttest_rel([60, 50, 25], [70, 60, 65]).confidence_interval()
    _, _, row = cells(format_intervals({'baseline': baseline, 'variant': variant}))
    assert row == ['variant', '-20.0', '-20.0 to -20.0', f'{low:+.1f} to {high:+.1f}']


def test_more_seeds_do_not_pass_for_more_sentences():
    # Of 100 sentences, half gain a gloss: the standard error is 0.5 points.
    baseline, variant = errors(*[1] * 100), errors(*[0, 1] * 50)
    for seeds, over_seeds in (([0], ''), ([0, 1, 2], '-5.0 to -5.0')):
        rows = {'baseline': dict.fromkeys(seeds, baseline), 'new': dict.fromkeys(seeds, variant)}
        assert cells(format_intervals(rows))[2] == ['new', '-5.0', '-6.0 to -4.0', over_seeds]


def test_curves_are_means_over_seeds(tmp_path):
    seeds = [[{'epoch': 1, 'wer': wer}, {'epoch': 2, 'wer': 10}] for wer in (80, 90)]
    figure = plot_wer_by_epoch(tmp_path / 'epoch.png', {r'_a$\b$': seeds}, 'Dev')
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 85], [2, 10]]
    assert figure.legends[0].get_texts()[0].get_text() == r'_a$\b$'

    sweep = {'wer': 5, 'wer/R45': 3, 'wer/side': 6, 'wer/Front': 1, 'wer/L90': 9}
    figure = plot_wer_by_yaw(tmp_path / 'yaw.png', {'a': [sweep]}, 'Test')
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[-90, 9], [0, 1], [45, 3]]
