"""The whole method on a generated corpus."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmslr.apis.configs import load_config
from mmslr.apis.recognition import load_recognizer
from mmslr.apis.runs import use_corpus
from mmslr.apis.study import score_once, with_synthesized_views
from mmslr.engine.base_runner import explaining_failures
from mmslr.engine.recipes import fingerprint, ssd_options, teacher_config
from mmslr.engine.teachers import train_once
from mmslr.engine.work_dir import WorkDir
from mmslr.generated import CorpusSpec, generate_corpus, write_views_picture
from mmslr.safety.notices import tell
from mmslr.safety.workers import own_cores
from mmslr.structures import Clip, read_manifest
from mmslr.structures.config_files import shipped_configs

_EXAMPLE_VIEW = 'L60'


@dataclass(frozen=True)
class DemoResults:
    """Each dict has the keys ``Teacher`` and ``Student``. ``transcripts`` are of ``example``."""

    checkpoints: dict[str, Path]
    metrics: dict[str, dict[str, Any]]
    example: Clip
    transcripts: dict[str, tuple[str, ...]]
    picture: Path


def run_demo(work_dir: str | Path, quick: bool = False, synthesize: bool = False) -> DemoResults:
    """Generate, train the teacher and the student, and test. What is finished is reused.

    With ``synthesize``, the student's side views are made from the frontal videos, as a user's are.
    """
    folder = Path(work_dir)
    name = 'demo' + '_synthesized' * synthesize + '_quick' * quick
    student = load_config(shipped_configs() / f'{name}.py')
    spec = CorpusSpec.from_dict(student.generated_corpus)

    tell('[1/4] A synthetic corpus of invented signs, filmed from seven views')
    manifest = generate_corpus(folder / 'corpus', spec, own_cores())
    write_views_picture(picture := folder / 'seven_views.png', spec)
    if synthesize:
        tell('Side views for training, synthesized from the frontal videos alone')
        manifest = with_synthesized_views(student, manifest, folder)
    use_corpus(student, manifest)

    tell('[2/4] The teacher, on the frontal clips')
    teacher = teacher_config(student)
    checkpoints = {'Teacher': _train(teacher, folder / 'teacher')}

    tell('[3/4] The student, on every view, with TME and SSD')
    (ssd_options(student) or {})['teacher'] = str(checkpoints['Teacher'])
    checkpoints['Student'] = _train(student, folder / 'student')

    tell('[4/4] Both, on signers that they have never seen')
    teacher.test_dataloader = copy.deepcopy(student.test_dataloader)
    metrics = {'Teacher': score_once(teacher, 'test'), 'Student': score_once(student, 'test')}
    example = next(c for c in read_manifest(manifest).split('test') if c.view == _EXAMPLE_VIEW)
    transcripts = {
        name: load_recognizer(checkpoint)(example).pred_glosses
        for name, checkpoint in checkpoints.items()
    }
    return DemoResults(checkpoints, metrics, example, transcripts, picture)


def _train(cfg: Config, folder: Path) -> Path:
    cfg.work_dir, files = str(folder), WorkDir(folder)
    if files.is_finished(fingerprint(cfg)):
        tell(f'Reusing {files.best}')
        return files.best
    with explaining_failures():
        return train_once(cfg)
