"""Results as tables for a paper. They need the packages ``booktabs`` and ``graphicx``."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmslr.safety import replacing, write_text
from mmslr.structures.clips import NAMED_VIEWS

_TABLE_FILE = 'table.tex'
# About what a line of an article holds, with three characters between two columns.
_LINE_CHARACTERS = 70

_ESCAPES = str.maketrans(
    {
        **{character: f'\\{character}' for character in '{}$&#_%'},
        # At the start of a row, these would belong to the command before it.
        **{character: f'{{{character}}}' for character in '[]*'},
        '\\': r'\textbackslash{}',
        '^': r'\textasciicircum{}',
        '~': r'\textasciitilde{}',
        '<': r'\textless{}',
        '>': r'\textgreater{}',
        '|': r'\textbar{}',
        '`': r'\textasciigrave{}',
        "'": r'\textquotesingle{}',
        '"': r'\texttt{"}',
        '±': r'$\pm$',
        'Δ': r'$\Delta$',
        '°': r'\textdegree{}',
    }
)


def escape(text: str) -> str:
    """LaTeX that prints the text as it is, on one line."""
    printable = re.sub(r'[\s\x00-\x1f\x7f]+', ' ', text).strip()
    # Two hyphens would become a dash.
    return re.sub('-(?=-)', '-{}', printable.translate(_ESCAPES))


def latex_table(columns: Sequence[Sequence[str]], caption: str) -> str:
    """Each column starts with its title. The first holds names, and the others figures."""
    names, *figures = columns
    cells = [list(map(escape, names))]
    cells += [[escape(title), *map(_figure, values)] for title, *values in figures]
    header, *rows = (f'    {" & ".join(row)} \\\\' for row in zip(*cells, strict=True))
    tabular = [
        rf'  \begin{{tabular}}{{l{"r" * len(figures)}}}',
        r'    \toprule',
        header,
        r'    \midrule',
        *rows,
        r'    \bottomrule',
        r'  \end{tabular}%',
    ]
    if sum(3 + max(map(len, column)) for column in columns) > _LINE_CHARACTERS:
        tabular = [r'  \resizebox{\linewidth}{!}{%', *tabular, '  }']
    lines = [
        r'% Needs \usepackage{booktabs,graphicx}.',
        r'\begin{table}',
        r'  \centering',
        rf'  \caption{{{escape(caption)}}}',
        *tabular,
        r'\end{table}',
    ]
    return '\n'.join(lines) + '\n'


def _figure(text: str) -> str:
    return re.sub(r'[-−](?=\d)', '$-$', escape(text))


def write_latex_table(folder: Path, columns: Sequence[Sequence[str]], caption: str) -> None:
    with replacing(folder / _TABLE_FILE):
        write_text(folder / _TABLE_FILE, latex_table(columns, caption))


def write_wer_table(folder: Path, metrics: Mapping[str, Any]) -> None:
    """One row, from the content of ``metrics.json``. Views come in the paper's order."""
    views = [key.removeprefix('wer/') for key in metrics if key.startswith('wer/')]
    keys = {'del': 'del', 'ins': 'ins', 'WER': 'wer'}
    if len(views) > 1:
        order = [view for view in NAMED_VIEWS if view in views] + views
        keys |= {view: f'wer/{view}' for view in order if view not in keys}
    columns = [['', 'model'], *([title, f'{metrics[key]:.2f}'] for title, key in keys.items())]
    write_latex_table(folder, columns, f'WER in percent, protocol {metrics["protocol"]}.')
