"""Several configs over several seeds, compared in one table."""

import copy
import json
import multiprocessing
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmslr.apis.configs import import_modules, load_config
from mmslr.apis.runs import evaluate_model, use_corpus
from mmslr.apis.synthesis import DEFAULT_CONFIG, synthesize_views
from mmslr.checkpoints.building import listed
from mmslr.checkpoints.stored_config import config_to_json
from mmslr.engine.base_runner import explaining_failures
from mmslr.engine.recipes import (
    build_dataset,
    find_face_if_read,
    fingerprint,
    ssd_options,
    teacher_config,
)
from mmslr.engine.teachers import needs_teacher, train_once
from mmslr.engine.work_dir import WorkDir
from mmslr.evaluation.latex import write_latex_table
from mmslr.evaluation.plots import plot_wer_by_epoch, plot_wer_by_yaw
from mmslr.evaluation.predictions import read_predictions
from mmslr.evaluation.study_table import (
    Errors,
    Row,
    format_intervals,
    format_table,
    require_comparable,
    table_columns,
)
from mmslr.evaluation.wer import Counts, count_errors, pool_by
from mmslr.generated import CorpusSpec, generate_corpus
from mmslr.safety import InputError, replacing, write_json, write_text
from mmslr.safety.checksums import file_digest, text_digest
from mmslr.safety.notices import tell
from mmslr.safety.outputs import file_name
from mmslr.safety.workers import Shard, own_cores, run_jobs
from mmslr.structures import FRONT, NAMED_VIEWS, View
from mmslr.structures.config_files import find_config, shipped_configs

_YAW_VIEWS = tuple(View(yaw).name for yaw in range(-90, 91, 15))
_UNSEEN_VIEWS = tuple(view for view in _YAW_VIEWS if view not in NAMED_VIEWS)


@dataclass(frozen=True)
class Run:
    """One config with one seed. ``teacher`` is the run that must finish before it."""

    name: str
    seed: int
    cfg: Config
    teacher: 'Run | None' = None

    @property
    def folder(self) -> Path:
        return Path(self.cfg.work_dir)


@dataclass(frozen=True)
class Study:
    """The first of ``runs`` is the baseline's. ``split`` is the one that they are scored on."""

    folder: Path
    runs: list[Run]
    teachers: list[Run]
    split: str
    imports: Sequence[str] = ()


def plan_study(
    configs: Sequence[str | Path],
    work_dir: str | Path,
    seeds: Sequence[int] = (0, 1, 2),
    split: str = 'test',
    data: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    imports: Sequence[str] = (),
) -> Study:
    """Check the configs and generate the synthetic corpora that they ask for. Nothing is trained.

    Args:
        configs: Files, shipped names or folders. In a folder, ``baseline.py`` comes first.
        data: The arguments of ``use_corpus``, such as ``manifest``, for every config.
        options: Changes to every config, as in ``--cfg-options``.
        imports: The modules that other processes need for the user's own components.
    """
    if not seeds or not all(0 <= seed < 2**32 for seed in seeds):
        raise InputError(f'Give one or more seeds from 0 to {2**32 - 1}, such as --seeds 0 1 2.')
    folder = Path(work_dir).absolute()
    named = {name: _load(path, options) for name, path in find_configs(configs).items()}
    for cfg in named.values():
        use_corpus(cfg, **(data or {}))
        if (data or {}).get('manifest'):
            cfg.generated_corpus = None
        elif spec := _generated_spec(cfg):
            filmed = _provide_corpus(spec, folder)
            use_corpus(cfg, with_synthesized_views(cfg, filmed, folder / 'corpora'))
        cfg.test_dataloader.dataset.split = split
    require_comparable({name: _protocol_and_references(cfg) for name, cfg in named.items()})

    runs: list[Run] = []
    teachers: dict[str, Run] = {}
    for seed in dict.fromkeys(seeds):
        for name, recipe in named.items():
            cfg = copy.deepcopy(recipe)
            cfg.work_dir = str(folder / 'runs' / name / f'seed_{seed}')
            cfg.randomness = {**(cfg.get('randomness') or {}), 'seed': seed}
            runs.append(Run(name, seed, cfg, _share_teacher(name, cfg, teachers, folder)))
    return Study(folder, runs, list(teachers.values()), split, tuple(imports))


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
            tell(f'Trained {title} ({done} of {len(waiting)} in this round).')

    manifests = {spec: _provide_corpus(spec, study.folder) for spec in set(sweeps) if spec}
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


def find_configs(names: Sequence[str | Path]) -> dict[str, Path]:
    """The config files by the names of their rows, in order."""
    found: dict[str, Path] = {}
    for name in names:
        for path in _expand(name):
            if not found.setdefault(path.stem, path).samefile(path):
                raise InputError(
                    f'{found[path.stem]} and {path} would both be the row "{path.stem}". Rename '
                    'one, or study them apart.'
                )
    if not found:
        raise InputError('Name the configs to compare.')
    return found


def _expand(name: str | Path) -> list[Path]:
    shipped = shipped_configs() / Path(name).as_posix().removeprefix('configs/')
    folder = next((path for path in (Path(name), shipped) if path.is_dir()), None)
    if folder is None:
        return [find_config(name)]
    files = sorted(folder.glob('[!_.]*.py'), key=lambda path: (path.stem != 'baseline', path.stem))
    if not files:
        raise InputError(f'{name}: this folder holds no config. Name one that has .py files.')
    return files


def _load(path: Path, options: Mapping[str, Any] | None) -> Config:
    cfg = load_config(path, options)
    if not cfg.get('train_dataloader') or not cfg.get('test_dataloader') or not _protocols(cfg):
        raise InputError(
            f'{path}: a study compares WER, so each config needs a train_dataloader, a '
            'test_dataloader and a WERMetric. Leave this one out.'
        )
    # The plan opens datasets before any runner does, and must cache the keypoints that runs read.
    find_face_if_read(cfg)
    return cfg


def _protocols(cfg: Config) -> list[str]:
    metrics = listed(cfg.get('test_evaluator'))
    return [m.get('protocol', 'plain') for m in metrics if m.get('type') == 'WERMetric']


def _protocol_and_references(cfg: Config) -> tuple[str, object]:
    dataset = build_dataset(cfg.test_dataloader.dataset)
    if not any(clip.glosses for clip in dataset.clips):
        raise InputError(
            f'{dataset.manifest.path}: the split "{dataset.split}" has no glosses to score '
            'against. Choose another with --split.'
        )
    return _protocols(cfg)[0], sorted((clip.id, clip.glosses) for clip in dataset.clips)


def _share_teacher(name: str, cfg: Config, teachers: dict[str, Run], folder: Path) -> Run | None:
    """Point a student at its teacher. Teachers with equal fingerprints are trained only once."""
    hook = ssd_options(cfg)
    if hook is None or hook.get('teacher'):
        return None
    if not needs_teacher(build_dataset(cfg.train_dataloader.dataset), hook.get('anchor', FRONT)):
        return None
    teacher, seed = teacher_config(cfg), cfg.randomness.seed
    identity = fingerprint(teacher)
    if identity not in teachers:
        teacher.work_dir = str(folder / 'teachers' / identity)
        # It learns one view, and is scored on them all.
        teacher.test_dataloader = copy.deepcopy(cfg.test_dataloader)
        first = all(other.seed != seed for other in teachers.values())
        teachers[identity] = Run('teacher' if first else f'teacher of {name}', seed, teacher)
    hook['teacher'] = str(teachers[identity].folder / 'best.pth')
    return teachers[identity]


def score_once(cfg: Config, name: str, manifest: Path | None = None) -> dict[str, Any]:
    """The metrics of a run's ``best.pth``, kept in its folder under ``scores/NAME``.

    They are reused while the weights, the clips and the way of testing stay the same.
    """
    best = WorkDir(cfg.work_dir).best
    cfg = copy.deepcopy(cfg)
    use_corpus(cfg, manifest)
    files = WorkDir(_scores_folder(cfg, name))
    dataset = cfg.test_dataloader.dataset
    facts = {
        'weights': file_digest(best),
        'clips': build_dataset(dataset).fingerprint(),
        'method': [dataset.pipeline, cfg.test_evaluator, cfg.test_cfg],
    }
    identity = text_digest(config_to_json(facts))[:16]
    metrics = files.path / 'metrics.json'
    is_whole = metrics.is_file() and (files.path / 'predictions.json').is_file()
    if files.read_record().get('fingerprint') != identity or not is_whole:
        files.update_record(fingerprint=None)
        cfg.work_dir = str(files.path)
        evaluate_model(cfg, best)
        files.update_record(fingerprint=identity)
    return json.loads(metrics.read_bytes())


def _errors_by_source(cfg: Config, name: str) -> dict[str, Counts]:
    """The errors in the predictions that ``score_once`` wrote."""
    transcripts, protocol = read_predictions(_scores_folder(cfg, name))
    return pool_by((each.source for each in transcripts), count_errors(transcripts, protocol))


def _scores_folder(cfg: Config, name: str) -> Path:
    return Path(cfg.work_dir, 'scores', file_name(name))


def _rounds(study: Study) -> tuple[list[Run], list[Run]]:
    """The runs that can start at once, and then those that wait for a teacher."""
    alone = [run for run in study.runs if not run.teacher]
    return [*study.teachers, *alone], [run for run in study.runs if run.teacher]


def _is_finished(run: Run) -> bool:
    return WorkDir(run.folder).is_finished(fingerprint(run.cfg))


def _train(run: Run, imports: Sequence[str]) -> str:
    if multiprocessing.parent_process():
        # A worker inherits its start method, and MMEngine would warn on setting the config's.
        multiprocessing.set_start_method(None, force=True)
    import_modules([*run.cfg.get('custom_imports', {}).get('imports', ()), *imports])
    title = f'{run.name}, seed {run.seed}'
    tell(f'Training {title}, in {run.folder}')
    with explaining_failures():
        train_once(run.cfg)
    return title


def _write_results(study: Study, rows: list[Row]) -> str:
    synthetic = _generated_spec(study.runs[0].cfg) is not None
    subject = f'{study.split} split{" of a synthetic corpus" * synthetic}'
    table = format_table(rows, subject, _UNSEEN_VIEWS)
    errors: dict[str, dict[int, Errors]] = {}
    for run in study.runs:
        errors.setdefault(run.name, {})[run.seed] = _errors_by_source(run.cfg, study.split)
    if len(errors) > 1:
        table += f'\n\n{format_intervals(errors)}'
    record = {'split': study.split, 'synthetic': synthetic, 'rows': [asdict(row) for row in rows]}
    with replacing(study.folder / 'table.md', study.folder / 'results.json'):
        write_text(study.folder / 'table.md', table + '\n')
        write_json(study.folder / 'results.json', record)
    write_latex_table(study.folder, *table_columns(rows, subject, _UNSEEN_VIEWS))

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


# The synthetic corpora that configs ask for in `generated_corpus`.


def _generated_spec(cfg: Config) -> CorpusSpec | None:
    settings = cfg.get('generated_corpus')
    return None if settings is None else CorpusSpec.from_dict(settings)


def _provide_corpus(spec: CorpusSpec, study_folder: Path) -> Path:
    """The corpus's manifest. Configs with equal specs get the same folder."""
    name = text_digest(repr(spec))[:16]
    return generate_corpus(study_folder / 'corpora' / name, spec, own_cores())


def with_synthesized_views(cfg: Config, manifest: Path, folder: Path) -> Path:
    """The manifest, with the views that the config's ``synthesis`` asks for, if it has that key.

    The key holds changes to the default synthesis config.
    """
    if (changes := cfg.get('synthesis')) is None:
        return manifest
    name = text_digest(f'{manifest.parent.name} {changes}')[:16]
    config = load_config(DEFAULT_CONFIG, dict(changes))
    out = folder / f'views_{name}'
    synthesize_views(manifest, out, config, workers=own_cores(), shard=Shard())
    return out / 'manifest.csv'


def yaw_sweep(cfg: Config, split: str) -> CorpusSpec:
    """The sentences and signers of one split, filmed from each of ``_YAW_VIEWS``."""
    spec = _generated_spec(cfg)
    if spec is None or split not in spec.splits:
        raise InputError(
            '--yaw-sweep films the scored split again, so it needs configs with a '
            'generated_corpus, no --data, and the split train, dev or test.'
        )
    # The other splits take their defaults, so that studies of their settings share one sweep.
    splits = {name: replace(s, sentences=0) for name, s in CorpusSpec().splits.items()}
    filmed = replace(spec.splits[split], side_share=1.0, side_views=_YAW_VIEWS, random_views=False)
    return replace(spec, **{**splits, split: filmed})  # type: ignore[arg-type]
