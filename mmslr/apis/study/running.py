"""Carrying out a study: here, or as commands for a cluster."""

import multiprocessing
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from mmengine.config import Config

from mmslr.apis.configs import import_modules
from mmslr.apis.study.corpora import UNSEEN_VIEWS, generated_spec, provide_corpus, yaw_sweep
from mmslr.apis.study.intervals import Errors, format_intervals
from mmslr.apis.study.plan import Run, Study
from mmslr.apis.study.scores import errors_by_source, score_once
from mmslr.apis.study.table import Row, format_table, table_columns
from mmslr.engine.failures import explaining_failures
from mmslr.engine.prerequisites import train_once
from mmslr.engine.recipes import fingerprint
from mmslr.engine.work_dir import WorkDir
from mmslr.safety import InputError, replacing, write_json, write_text
from mmslr.safety.worker_pool import run_jobs
from mmslr.scoring.latex import write_latex_table
from mmslr.visualization.study_plots import plot_wer_by_epoch, plot_wer_by_yaw


def run_study(study: Study, jobs: int = 1, sweep_yaw: bool = False) -> str:
    """Train and score whatever is missing, ``jobs`` runs at a time, and return the table.

    The table, ``results.json`` and the plots go into the study's folder.
    """
    everything = [*study.runs, *study.teachers]
    sweeps = [yaw_sweep(run.cfg, study.split) if sweep_yaw else None for run in everything]
    try:
        study.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f'{study.folder}: {error.strerror}. Choose another --work-dir.') from error
    for runs in _rounds(study):
        waiting = [partial(_train, run, study.imports) for run in runs if not _is_finished(run)]
        for done, title in enumerate(run_jobs(waiting, jobs, lead=0), 1):
            print(f'Trained {title} ({done} of {len(waiting)} in this round).', file=sys.stderr)

    manifests = {spec: provide_corpus(spec, study.folder) for spec in set(sweeps) if spec}
    rows = {run.name: Row(run.name) for run in everything}
    for run, sweep in zip(everything, sweeps, strict=True):
        row = rows[run.name]
        row.seeds.append(run.seed)
        row.metrics.append(score_once(run.cfg, study.split))
        row.histories.append(WorkDir(run.folder).read_record().get('history', []))
        if sweep:
            row.sweeps.append(score_once(run.cfg, f'{study.split}_yaw', manifests[sweep]))
    return _write_results(study, list(rows.values()))


def next_commands(study: Study) -> list[str]:
    """A ``mmslr train`` line for each unfinished run that does not wait for its teacher."""
    pending = [run for run in study.teachers if not _is_finished(run)]
    waited_for = {teacher.folder for teacher in pending}
    ready = (run for run in study.runs if not run.teacher or run.teacher.folder not in waited_for)
    commands = []
    for run in [*pending, *(run for run in ready if not _is_finished(run))]:
        path = run.folder / 'planned.py'
        with replacing(path):
            write_text(path, Config(run.cfg.to_dict(), format_python_code=False).pretty_text)
        files = WorkDir(run.folder)
        begun = files.latest() and files.read_record().get('fingerprint') == fingerprint(run.cfg)
        imports = [word for module in study.imports for word in ('--import', module)]
        resume = ['--resume'] if begun else []
        commands.append(shlex.join(['mmslr', 'train', str(path), *imports, *resume]))
    return commands


def _rounds(study: Study) -> tuple[list[Run], list[Run]]:
    """The runs that can start at once, and then those that wait for a teacher."""
    alone = [run for run in study.runs if not run.teacher]
    return [*study.teachers, *alone], [run for run in study.runs if run.teacher]


def _is_finished(run: Run) -> bool:
    return WorkDir(run.folder).is_finished(fingerprint(run.cfg))


def _train(run: Run, imports: Sequence[str]) -> str:
    if multiprocessing.parent_process():
        # A spawned worker inherits that method, and MMEngine warns as it sets the config's.
        multiprocessing.set_start_method(None, force=True)
    import_modules([*run.cfg.get('custom_imports', {}).get('imports', ()), *imports])
    title = f'{run.name}, seed {run.seed}'
    print(f'Training {title}, in {run.folder}', file=sys.stderr)
    with explaining_failures():
        train_once(run.cfg)
    return title


def _write_results(study: Study, rows: list[Row]) -> str:
    synthetic = generated_spec(study.runs[0].cfg) is not None
    subject = f'{study.split} split{" of a synthetic corpus" * synthetic}'
    table = format_table(rows, subject, UNSEEN_VIEWS)
    errors: dict[str, dict[int, Errors]] = {}
    for run in study.runs:
        errors.setdefault(run.name, {})[run.seed] = errors_by_source(run.cfg, study.split)
    if len(errors) > 1:
        table += f'\n\n{format_intervals(errors)}'
    record = {'split': study.split, 'synthetic': synthetic, 'rows': [asdict(row) for row in rows]}
    with replacing(study.folder / 'table.md', study.folder / 'results.json'):
        write_text(study.folder / 'table.md', table + '\n')
        write_json(study.folder / 'results.json', record)
    write_latex_table(study.folder, *table_columns(rows, subject, UNSEEN_VIEWS))

    # A teacher's dev WER is that of its own view alone.
    students = {run.name for run in study.runs}
    histories = {row.name: row.histories for row in rows if row.name in students}
    title = f'Dev split{" of a synthetic corpus" * synthetic}'
    plot_wer_by_epoch(study.folder / 'wer_by_epoch.png', histories, title)
    yaw_plot = study.folder / 'wer_by_yaw.png'
    if rows[0].sweeps:
        sweeps = {row.name: row.sweeps for row in rows}
        plot_wer_by_yaw(yaw_plot, sweeps, subject.capitalize())
    else:
        with replacing(yaw_plot):
            yaw_plot.unlink(missing_ok=True)
    return table
