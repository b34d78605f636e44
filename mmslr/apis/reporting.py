"""One page about whatever a work directory holds."""

from pathlib import Path

from mmslr.evaluation.plots import Training, plot_curves
from mmslr.evaluation.predictions import read_predictions
from mmslr.evaluation.reports import Report, write_page, write_sign_report
from mmslr.evaluation.score_files import read_scores
from mmslr.evaluation.wer import get_protocol
from mmslr.safety import InputError, atomic_path, check_outputs, replacing

_TEST_FILES = ('predictions.json', 'scores.npz')


def write_report(
    run: str | Path,
    out: str | Path | None = None,
    *,
    table: str | Path | None = None,
    plot: str | Path | None = None,
    protocol: str | None = None,
) -> Path:
    """Write a web page with a training's curves and a test's errors, and return its path.

    Args:
        run: The work directory of a training, of a test or of both; or a test's
            ``predictions.json`` or ``scores.npz``.
        out: By default ``report.html`` in that directory.
        table: A CSV file for the sentences of a continuous test.
        plot: A PNG, PDF or SVG file for the curves.
        protocol: By default the test's own.
    """
    run = Path(run)
    folder = run if run.is_dir() else run.parent
    page = Path(out or folder / 'report.html')
    _require_suffix(page, '.html', '.htm')
    _require_suffix(table, '.csv')
    _require_suffix(plot, '.png', '.pdf', '.svg')
    trainings = _read_trainings(run)
    tested = _latest_test(run) if run.is_dir() else run
    if not (tested or trainings):
        raise InputError(
            f'{run} holds neither a training nor a test. Run `mmslr test` or `mmslr train`, and '
            'name its --work-dir.'
        )
    if plot and not trainings:
        raise InputError(f'{run} holds no training, so there are no curves for --plot.')
    check_outputs([page, table, plot], [tested])

    title = folder.resolve().name
    report = _read_sentences(tested, title, protocol)
    scores = read_scores(tested) if tested and tested.suffix == '.npz' else None
    if (table or protocol) and not report:
        raise InputError(
            f'--table and --protocol are for a test on labelled sentences, and {run} holds none. '
            "An isolated test's table is its predictions.csv."
        )
    if report:
        report.write_page(page, trainings)
    elif scores and any(scores.references):
        write_sign_report(page, title, scores, trainings)
    elif trainings:
        write_page(page, 'page.html', trainings, title=title)
    else:
        raise InputError(
            f'{run}: the split has no reference glosses, so there are no errors to report. Test '
            'on a labelled split.'
        )
    if report and table:
        report.write_table(Path(table))
    if plot:
        with replacing(plot), atomic_path(plot) as partial:
            plot_curves(trainings).savefig(partial, dpi=120)
    return page


def _require_suffix(path: str | Path | None, *suffixes: str) -> None:
    if path and Path(path).suffix.lower() not in suffixes:
        raise InputError(f'{path}: the name must end in {" or ".join(suffixes)}.')


def _latest_test(folder: Path) -> Path | None:
    found = [folder / name for name in _TEST_FILES if (folder / name).is_file()]
    return max(found, key=lambda path: path.stat().st_mtime, default=None)


def _read_sentences(tested: Path | None, title: str, protocol: str | None) -> Report | None:
    """``None`` unless it is a test on labelled sentences."""
    if tested is None or tested.suffix == '.npz':
        return None
    transcripts, own_protocol = read_predictions(tested)
    if not any(transcript.reference for transcript in transcripts):
        return None
    return Report(title, transcripts, get_protocol(protocol or own_protocol))


def _read_trainings(run: Path) -> list[Training]:
    """The run's own and its teacher's, as far as they have come."""
    if not (run / 'run.json').is_file() and not (run / 'teacher' / 'run.json').is_file():
        return []
    # The engine loads torch, which a test's report does without.
    from mmslr.engine.work_dir import WorkDir, read_steps

    trainings = []
    own = 'student' if (run / 'teacher').is_dir() else 'model'
    for name, folder in ((own, run), ('teacher', run / 'teacher')):
        record, steps = WorkDir(folder).read_record(), read_steps(folder)
        if steps or record.get('history'):
            history, is_finished = record.get('history', []), record.get('finished', False)
            trainings.append(Training(name, steps, history, is_finished))
    return trainings
