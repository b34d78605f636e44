import shutil
import subprocess

import pytest

from mmslr.apis import evaluate_model, load_config
from mmslr.evaluation.latex import latex_table

NAMES = [
    r'[a]_1 50% & #2 {x}',
    r'*\end{tabular}\input{x}',
    '$a^^41$ ~<|>',
    'a--b ``c\'\' "d" !`',
]


def test_a_table_as_it_is_written():
    table = latex_table([['Config', 'a_b\n'], ['Δ', '-1.5 ± 0.2']], '100% sure')
    assert r'\caption{100\% sure}' in table and r'\begin{tabular}{lr}' in table
    assert r'Config & $\Delta$ \\' in table and r'a\_b & $-$1.5 $\pm$ 0.2 \\' in table


@pytest.mark.skipif(
    not (shutil.which('pdflatex') and shutil.which('pdftotext')), reason='needs pdflatex, pdftotext'
)
def test_latex_prints_users_text_as_it_is(tmp_path):
    table = latex_table([['Config', *NAMES], ['WER', *'1234']], NAMES[1])
    table += latex_table([['Config', 'a'], *[['Δ large', '-12.5 ± 0.2']] * 13], 'Wide')
    preamble = r'\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}'
    (tmp_path / 'a.tex').write_text(f'{preamble}\\begin{{document}}\n{table}\\end{{document}}')
    for command in ('pdflatex -halt-on-error -no-shell-escape a.tex', 'pdftotext -layout a.pdf'):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True, input=b'')
    assert 'Overfull' not in (tmp_path / 'a.log').read_text('latin-1')
    printed = (tmp_path / 'a.txt').read_text().replace(' ', '')
    for name, figure in zip(NAMES, '1234', strict=True):
        assert f'{name}{figure}'.replace(' ', '') in printed


def test_a_test_writes_its_metrics_as_a_table(tiny_run, tmp_path):
    best = tiny_run / 'best.pth'
    metrics = evaluate_model(load_config(best, {'work_dir': str(tmp_path)}), best)
    header, row = (
        line.strip(' \\').split('&')[1:]
        for line in (tmp_path / 'table.tex').read_text().splitlines()
        if '&' in line
    )
    assert [title.strip() for title in header] == [
        'del',
        'ins',
        'WER',
        'Front',
        'L60',
        'R45',
        'side',
    ]
    keys = ['del', 'ins', 'wer', 'wer/Front', 'wer/L60', 'wer/R45', 'wer/side']
    assert list(map(float, row)) == pytest.approx([metrics[key] for key in keys], abs=0.005)
