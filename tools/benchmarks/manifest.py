"""Preparing, loading and scoring 200,000 synthetic rows, against 20,000.

The rows are in PHOENIX-2014T's layout, and the score includes its confidence interval. Each stage
runs in a new process. Its CPU time and peak memory count, less those of the imports.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import Options, _manifest_stage
from benchmarks._timing import Row, row

_STAGES = ('prepare', 'load', 'score')
_GROWTH = 10
# In proportion, with a fifth to spare for caches that a larger corpus overflows.
_TARGET = 1.2 * _GROWTH


def run(options: Options) -> list[Row]:
    small = 100 if options.quick else 20_000
    with tempfile.TemporaryDirectory() as scratch:
        folders = [_write_release(Path(scratch, str(n)), n) for n in (small, _GROWTH * small)]
        rows = []
        for stage in _STAGES:
            runs = [[_measure(stage, folder) for folder in folders] for _ in range(options.repeats)]
            for figure in runs[0][0]:
                few, many = (statistics.median(run[i][figure] for run in runs) for i in (0, 1))
                kind = 'time' if figure == 'cpu_seconds' else 'memory'
                raw = {'rows': [small, _GROWTH * small], figure: [round(few, 2), round(many, 2)]}
                ratio = many / max(few, 1e-3)
                rows.append(row(f'manifest/{stage}-{kind}', ratio, _TARGET, at_most=True, **raw))
    return rows


def _measure(stage: str, folder: Path) -> dict[str, float]:
    """In a new process, whose peak memory is then the stage's own."""
    command = [sys.executable, '-I', _manifest_stage.__file__, stage, str(folder)]
    return json.loads(subprocess.check_output(command))


def _write_release(folder: Path, clips: int) -> Path:
    """A tree like PHOENIX-2014T's with no frames, and a hypothesis for each clip."""
    rng, glosses = random.Random(0), [f'GLOSS{number}' for number in range(1000)]
    labels, hypotheses = ['name|speaker|orth'], []
    frames = folder / 'features/fullFrame-210x260px/train'
    frames.mkdir(parents=True)
    for name in (f'clip-{number:06d}' for number in range(clips)):
        # Links, since some disks take many minutes to remove so many folders.
        (frames / name).symlink_to('.', target_is_directory=True)
        signed = rng.choices(glosses, k=rng.randint(3, 13))
        found = [rng.choice(glosses) if rng.random() < 0.2 else gloss for gloss in signed]
        labels.append(f'{name}|Signer{rng.randrange(9)}|{" ".join(signed)}')
        hypotheses.append(' '.join([name, *found[rng.random() < 0.3 :]]))
    (folder / 'PHOENIX-2014-T.train.corpus.csv').write_text('\n'.join(labels))
    (folder / 'hypotheses.txt').write_text('\n'.join(hypotheses))
    return folder
