"""Which runs a study consists of, and where each one lives."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.apis.runs import use_corpus
from mmslr.apis.study.corpora import generated_spec, provide_corpus, with_synthesized_views
from mmslr.apis.study.table import require_comparable
from mmslr.checkpoints.components import listed
from mmslr.compat.config_bases import shipped_configs
from mmslr.engine.recipes import (
    build_dataset,
    find_face_if_read,
    fingerprint,
    ssd_options,
    teacher_config,
)
from mmslr.engine.teachers import needs_teacher
from mmslr.safety import InputError
from mmslr.structures import FRONT
from mmslr.structures.config_files import find_config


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
        elif spec := generated_spec(cfg):
            filmed = provide_corpus(spec, folder)
            use_corpus(cfg, with_synthesized_views(cfg, filmed, folder / 'corpora'))
        cfg.test_dataloader.dataset.split = split
    require_comparable({name: _what_is_scored(cfg) for name, cfg in named.items()})

    runs: list[Run] = []
    teachers: dict[str, Run] = {}
    for seed in dict.fromkeys(seeds):
        for name, recipe in named.items():
            cfg = copy.deepcopy(recipe)
            cfg.work_dir = str(folder / 'runs' / name / f'seed_{seed}')
            cfg.randomness = {**(cfg.get('randomness') or {}), 'seed': seed}
            runs.append(Run(name, seed, cfg, _share_teacher(name, cfg, teachers, folder)))
    return Study(folder, runs, list(teachers.values()), split, tuple(imports))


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


def _what_is_scored(cfg: Config) -> tuple[str, object]:
    dataset = build_dataset(cfg.test_dataloader.dataset)
    if not any(clip.glosses for clip in dataset.clips):
        raise InputError(
            f'{dataset.manifest.path}: the split "{dataset.split}" has no glosses to score '
            'against. Choose another with --split.'
        )
    return _protocols(cfg)[0], sorted((clip.id, clip.glosses) for clip in dataset.clips)


def _share_teacher(name: str, cfg: Config, teachers: dict[str, Run], folder: Path) -> Run | None:
    """Point a student at its teacher, which is one of ``teachers`` if that learns the same."""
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
